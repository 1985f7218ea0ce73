"""What names a link: the ARN, the connection, the location and the SQL statement."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metafed.bigquery.links import Link
from metafed.bigquery.statements import is_link_statement, parse_link_statement
from metafed.errors import InvalidRequest

SOURCE = "aws-glue://arn:aws:glue:us-east-1:123456789012:database/sales"
CONNECTION = "my-project.aws-us-east-1.to-aws"
LINK = Link.checked("shop", SOURCE, CONNECTION)
WORDS = [
    *("CREATE", "EXTERNAL", "SCHEMA", "shop", "WITH", "CONNECTION", CONNECTION, "OPTIONS", "("),
    *("external_source", "=", f"'{SOURCE}'", ",", "location", "=", '"aws-us-east-1"', ")", ";"),
]
STATEMENT = " ".join(WORDS)


@given(
    st.lists(st.sampled_from([" ", "\n\t", "/* ; */", "-- it's\n", "# )\n"]), min_size=18, max_size=18), st.booleans()
)
def test_blanks_comments_and_case_do_not_matter(blanks, lower):
    sql = "".join(blank + (word.lower() if lower else word) for blank, word in zip(blanks, WORDS, strict=True))
    assert is_link_statement(sql)
    assert parse_link_statement(sql) == (LINK, False)


@given(st.integers(0, len(WORDS) - 2), st.sampled_from(["", "'", "`", "/*", "x y", "(("]))
def test_a_damaged_statement_is_refused(position, damage):
    with pytest.raises(InvalidRequest):
        parse_link_statement(" ".join([*WORDS[:position], damage, *WORDS[position + 1 :]]))


def test_other_spellings():
    sql = STATEMENT.replace("shop", "IF NOT EXISTS `other`.shop").replace(CONNECTION, f"`{LINK.connection}`")
    assert parse_link_statement(sql) == (LINK._replace(project="other"), True)
    assert not is_link_statement("CREATE EXTERNAL TABLE t")
    with pytest.raises(InvalidRequest, match="the end of the statement"):
        parse_link_statement(f"{STATEMENT} DROP SCHEMA shop")


@pytest.mark.parametrize(
    ("old", "new", "reason"),
    [
        ("aws-glue://", "", "must be aws-glue://"),
        (":database/", ":table/", "must be aws-glue://"),
        ("123456789012", "123456789", "12 digits"),
        (":us-east-1:", ":Virginia:", "not an AWS region"),
        ("arn:aws:", "arn:aws-cn:", "starts with 'arn:aws:'"),
        ("/sales", "/*", "one database's name"),
        ('"aws-us-east-1"', "'US'", "location, 'US', does not match"),
        (".aws-us-east-1.", ".aws-eu-west-1.", "connection's location"),
        (CONNECTION, "to-aws", "PROJECT.LOCATION.NAME"),
        ("shop", "my-shop", "not a dataset name"),
        ("location", "labels", "not one of the options"),
    ],
)
def test_checks(old, new, reason):
    with pytest.raises(InvalidRequest, match=reason):
        parse_link_statement(STATEMENT.replace(old, new))
