"""The six tables of "Too Relaxed to Be Fair", prepared as its appendix B describes."""

import polars as pl

from fairbound.datasets import _adult, _communities_columns
from fairbound.datasets._dataset import Dataset, encode, with_indicators
from fairbound.datasets._sources import UCI, Folder, PublishedFile

CELEBA = PublishedFile(
    "list_attr_celeba.txt",
    "f0e5da289d5ccf75ffe8811132694922b60f2af59256ed362afa03fefba324d0",
    "https://mmlab.ie.cuhk.edu.hk/projects/CelebA.html",
    downloadable=False,
)
COMMUNITIES = PublishedFile(
    "communities.data",
    "09e0b5c07eae24c1efab19b2edee05e160e7f5743b6f31e31eec3d73624da2ea",
    f"{UCI}/communities/communities.data",
)
COMPAS = PublishedFile(
    "compas-scores-two-years.csv",
    "c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d",
    "https://raw.githubusercontent.com/propublica/compas-analysis/"
    "bafff5da3f2e45eca6c2d5055faad269defd135a/compas-scores-two-years.csv",
)
DUTCH = PublishedFile(
    "dutch_census_2001.arff",
    "0e7e3f32668919c239db820f625815e1ea834c71402cdea595e03ef08c8616ef",
    "https://raw.githubusercontent.com/tailequy/fairness_dataset/"
    "abb5a18b822ba56a221c5311082e192e85000b95/Dutch_census/dutch_census_2001.arff",
)
GERMAN = PublishedFile(
    "german.data",
    "b21f3d81db8071257d5ff1deaeba1fd4303b62712e6fcc9715c7a86202cb5871",
    f"{UCI}/statlog/german/german.data",
)

COMPAS_CREDIT = (
    "COMPAS: Larson, Mattu, Kirchner and Angwin (ProPublica, 2016), from Broward County records; no licence stated."
)
_ADULT_ABOVE = {"age": 37, "education-num": 9, "hours-per-week": 40}
_ADULT_EQUAL = {
    "workclass": "Private",
    "marital-status": "Married-civ-spouse",
    "occupation": "Craft-repair",
    "relationship": "Not-in-family",
    "race": "White",
    "native-country": "United-States",
}
_GERMAN_COLUMNS = """
checking_account duration credit_history purpose amount savings employment instalment_rate personal_status
other_debtors residence property age other_instalments housing existing_credits job dependants telephone
foreign_worker risk
"""


def load_adult(folder: Folder = None, *, binary: bool = False) -> Dataset:
    """Load the Adult data set, in which the label is whether a person's income is above $50,000.

    It has 48,842 rows, and the groups are by sex. Nine features remain after sex, fnlwgt, education and the two capital
    columns are removed. Categories are one-hot encoded, and the features are standardised over the whole data set.

    Args:
        folder: The folder that holds ``adult.data`` and ``adult.test``, which may be gzipped. The default is
            ``$FAIRBOUND_DATA``. If a file is not there, the package's own copy is used.
        binary: Whether to turn each feature into a single 0/1 column, such as ``age>37``. "Too Relaxed to Be Fair" uses
            this version of Adult, which comes from Wu, Zhang and Wu (2019).

    Examples:
        >>> from fairbound.datasets import load_adult
        >>> adult = load_adult(binary=True)
        >>> adult.X.shape, adult.feature_names[:2]
        ((48842, 9), ('age>37', 'education-num>9'))
        >>> for sex in ("Female", "Male"):
        ...     print(f"{sex}: {adult.y[adult.sensitive_features == sex].mean():.0%}")
        Female: 11%
        Male: 30%
    """
    table = _adult.read_adult(folder)
    if binary:
        features = table.select(
            *((pl.col(name) > cut).alias(f"{name}>{cut}") for name, cut in _ADULT_ABOVE.items()),
            *(pl.col(name).eq_missing(value).alias(f"{name}={value}") for name, value in _ADULT_EQUAL.items()),
        )
    else:
        features = table.drop("income", "sex", "fnlwgt", "education", "capital-gain", "capital-loss")
    data = encode("Adult", features, table["income"] == ">50K", table["sex"], 10_000, _adult.CREDIT)
    return with_indicators(data) if binary else data


def load_celeba(folder: Folder = None) -> Dataset:
    """Load the attributes of the CelebA data set, in which the label is whether a face is smiling.

    It has 202,599 rows, and the groups are by sex. The features are the 38 other attributes.

    Args:
        folder: The folder that holds ``list_attr_celeba.txt``, which may be gzipped. The default is
            ``$FAIRBOUND_DATA``. CelebA's terms forbid redistribution, so the file is never downloaded. If there is no
            folder, this raises an error that says where to get the file.

    Examples:
        >>> from fairbound.datasets import load_celeba
        >>> data = load_celeba()
        >>> data.X.shape, data.train_size
        ((202599, 38), 10000)
        >>> sorted(set(data.sensitive_features.tolist()))
        ['Female', 'Male']
    """
    _, header, rows = CELEBA.read(folder).split(b"\n", 2)
    schema = {"image": pl.String, **dict.fromkeys(header.decode().split(), pl.Int8)}
    table = pl.read_csv(rows.replace(b"  ", b" "), has_header=False, separator=" ", schema=schema)
    sex = _either(table["Male"] == 1, "Male", "Female")
    credit = (
        "CelebA: Liu, Luo, Wang and Tang (2015), Chinese University of Hong Kong; "
        "non-commercial research only, no redistribution."
    )
    return encode("CelebA", table.drop("image", "Male", "Smiling"), table["Smiling"] == 1, sex, 10_000, credit)


def load_dutch(folder: Folder = None) -> Dataset:
    """Load the Dutch census of 2001, in which the label is whether a person has a high-level occupation.

    It has 60,420 rows and 10 categorical features. The groups are by sex.

    Args:
        folder: The folder that holds ``dutch_census_2001.arff``, which may be gzipped. By default, the file is read
            from ``$FAIRBOUND_DATA`` if that is set, and is otherwise downloaded once.

    Examples:
        >>> from fairbound.datasets import load_dutch
        >>> data = load_dutch()
        >>> data.X.shape, data.train_size
        ((60420, 59), 10000)
        >>> sorted(set(data.sensitive_features.tolist()))
        ['Female', 'Male']
    """
    header, _, rows = DUTCH.read(folder).partition(b"@data")
    names = [line.split()[1] for line in header.decode().splitlines() if line.startswith("@attribute")]
    table = pl.read_csv(rows.strip(), has_header=False, schema=dict.fromkeys(names, pl.String))
    sex = _either(table["sex"] == "1", "Male", "Female")
    credit = (
        "Dutch census 2001: Statistics Netherlands and the Minnesota Population Center, in the extract of "
        "Zliobaite, Kamiran and Calders (2011), hosted by Le Quy et al. (2022); no open licence."
    )
    return encode("Dutch", table.drop("sex", "occupation"), table["occupation"] == "2_1", sex, 10_000, credit)


def read_compas(folder: Folder = None) -> pl.DataFrame:
    """The 6,172 rows that pass ProPublica's filter, with five features and the label. No names are kept."""
    table = pl.read_csv(COMPAS.read(folder), infer_schema_length=None)
    return table.filter(
        pl.col("days_b_screening_arrest").abs() <= 30,
        pl.col("is_recid") != -1,
        pl.col("c_charge_degree") != "O",
        pl.col("score_text") != "N/A",
    ).select("age_cat", "race", "sex", "priors_count", "c_charge_degree", "two_year_recid")


def load_compas(folder: Folder = None) -> Dataset:
    """Load the COMPAS data set, in which the label is whether a defendant was arrested again within two years.

    It has 6,172 rows. The two groups are White defendants and all other defendants. As in "Too Relaxed to Be Fair", the
    positive class is re-arrest, although that is not the favourable outcome.

    Args:
        folder: The folder that holds ``compas-scores-two-years.csv``, which may be gzipped. By default, the file is
            read from ``$FAIRBOUND_DATA`` if that is set, and is otherwise downloaded once.

    Examples:
        >>> from fairbound.datasets import load_compas
        >>> data = load_compas()
        >>> data.X.shape, data.train_size
        ((6172, 8), 5000)
        >>> sorted(set(data.sensitive_features.tolist()))
        ['Non-white', 'White']
    """
    table = read_compas(folder)
    race = _either(table["race"] == "Caucasian", "White", "Non-white")
    features = table.drop("race", "two_year_recid")
    return encode("COMPAS", features, table["two_year_recid"] == 1, race, 5_000, COMPAS_CREDIT)


def load_communities(folder: Folder = None) -> Dataset:
    """Load the Communities and Crime data set, in which the label is whether violent crime is above 0.24.

    It has 1,994 rows, which are grouped by whether ``racePctWhite`` is above 0.75. After identifiers and columns with
    missing values are removed, 98 features remain. The positive class is high crime.

    Args:
        folder: The folder that holds ``communities.data``, which may be gzipped. By default, the file is read from
            ``$FAIRBOUND_DATA`` if that is set, and is otherwise downloaded once.

    Examples:
        >>> from fairbound.datasets import load_communities
        >>> data = load_communities()
        >>> data.X.shape, data.train_size
        ((1994, 98), 1500)
        >>> sorted(set(data.sensitive_features.tolist()))
        ['Mixed', 'White']
    """
    names = _communities_columns.COLUMNS
    schema = dict.fromkeys(names[:5], pl.String) | dict.fromkeys(names[5:], pl.Float64)
    table = pl.read_csv(COMMUNITIES.read(folder), has_header=False, schema=schema, null_values="?")
    complete = table.select(name for name in names[5:] if not table[name].has_nulls())
    features = complete.drop("racePctWhite", "ViolentCrimesPerPop")
    race = _either(table["racePctWhite"] > 0.75, "White", "Mixed")
    credit = "Communities and Crime: Redmond (2009); UCI Machine Learning Repository, CC BY 4.0."
    return encode("Communities", features, table["ViolentCrimesPerPop"] > 0.24, race, 1_500, credit)


def load_german(folder: Folder = None) -> Dataset:
    """Load the German Credit data set, in which the label is whether an applicant is a good credit risk.

    It has 1,000 rows. The groups are by sex, and there are 19 other features.

    Args:
        folder: The folder that holds ``german.data``, which may be gzipped. By default, the file is read from
            ``$FAIRBOUND_DATA`` if that is set, and is otherwise downloaded once.

    Examples:
        >>> from fairbound.datasets import load_german
        >>> data = load_german()
        >>> data.X.shape, data.train_size
        ((1000, 57), 700)
        >>> sorted(set(data.sensitive_features.tolist()))
        ['Female', 'Male']
    """
    table = pl.read_csv(GERMAN.read(folder), has_header=False, separator=" ", new_columns=_GERMAN_COLUMNS.split())
    sex = _either(table["personal_status"].is_in(["A92", "A95"]), "Female", "Male")
    credit = "German Credit: Hofmann (1994); UCI Machine Learning Repository, CC BY 4.0."
    return encode("German", table.drop("personal_status", "risk"), table["risk"] == 1, sex, 700, credit)


def _either(condition: pl.Series, yes: str, no: str) -> pl.Series:
    return condition.replace_strict({True: yes, False: no})
