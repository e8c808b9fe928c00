"""The flags that ``regress`` and ``match`` share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from cyclopts import Parameter

from fairbound._cli.flags.columns import GroupFlags
from fairbound._cli.flags.common import COLUMNS

if TYPE_CHECKING:
    from fairbound._audit import AuditSettings
    from fairbound._cli.inputs import InputFile
    from fairbound._files.options import Options
    from fairbound._files.roles.declaration import Roles
    from fairbound._files.roles.values import RoleValues


@Parameter(name="*", group=COLUMNS)
@dataclass(frozen=True, kw_only=True)
class ReviewFlags(GroupFlags):
    """Who is compared, and on what.

    Attributes:
        control: A column on which people are compared, or several with commas between. Repeat for more. It may hold
            numbers, dates, categories and blanks. For numbers that are codes, give --categorical too.
        reference: The group that the others are compared with, instead of the largest. With several sensitive
            columns, give COLUMN=GROUP for each.
        min_group_size: A number of rows, or a share such as 0.02. Smaller groups are left out, and named.
        drop_missing: Leave out rows that lack the outcome, instead of stopping.
    """

    control: Sequence[str] = ()
    reference: Sequence[str] = ()
    min_group_size: float | None = None
    drop_missing: bool = False

    def roles(self, **others: Any) -> "Roles":
        if not (self.sensitive and self.control):
            raise ValueError("Name the groups with --sensitive, and the columns to compare people on with --control.")
        return super().roles(controls=self.control, drop_missing=self.drop_missing, **others)

    def completed(
        self, settings: "AuditSettings", values: "RoleValues", file: "InputFile", reading: "Options"
    ) -> "AuditSettings":
        """The settings, with all that depends on what the file holds."""
        from fairbound._files.loading.decisions import presumed_missing

        return replace(
            settings,
            criterion=settings.criterion.updated(min_group_size=self.min_group_size),
            reference=self.named("--reference", self.reference, values.groups),
            presumed_missing=presumed_missing(values.groups, reading),
            outcome=values.prediction.name,
            origin=file.origin(self.where),
        )


NO_REVIEW = ReviewFlags()
