"""What all reports share: diagnostics and their wording, provenance, common phrases and common parts of the JSON."""

from fairbound._reporting import checks, phrases, schema
from fairbound._reporting.diagnostics import Diagnostic, advisory, blocking, input_notes, prevents_pass
from fairbound._reporting.finding import FAVOURABLE, Disparity, got
from fairbound._reporting.messages import sentences
from fairbound._reporting.provenance import Source, library_versions, model_sections, record_section, written_call
from fairbound._reporting.sections import RateColumn, rates_table, with_diagnostics
