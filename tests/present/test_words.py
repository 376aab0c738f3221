import pytest

from reportkit.text.words import Noun, chance, listed, number, ordinal, shortened, significant


@pytest.mark.parametrize(
    ("word", "many"),
    [
        ("county", "counties"),
        ("valley", "valleys"),
        ("parish", "parishes"),
        ("child/children", "children"),
    ],
)
def test_plurals(word, many):
    assert Noun.of(word).count(1200) == f"1,200 {many}"


def test_ordinals():
    assert list(map(ordinal, (1, 2, 3, 11, 12, 21, 113, 1002))) == [
        "1st", "2nd", "3rd", "11th", "12th", "21st", "113th", "1,002nd",
    ]  # fmt: skip


def test_a_chance_is_never_rounded_to_a_certainty():
    assert list(map(chance, (0, 0.004, 0.5, 0.996, 1))) == ["<1%", "<1%", "50%", ">99%", ">99%"]


def test_lists_stay_short_and_unambiguous():
    assert listed("ABCDEFG", 3) == "A, B and 5 others"
    assert listed(["Kent, DE", "Sussex, DE"]) == "Kent, DE; and Sussex, DE"


def test_numbers():
    assert (number(-0.004, 1), number(-1234.5, 1), significant(0.077579)) == (
        "0.0",
        "−1,234.5",
        "0.0776",
    )


def test_long_names_keep_the_end_that_tells_them_apart():
    north, south = shortened([f"{'University Hospital ' * 4}{side}" for side in ("North", "South")])
    assert north != south and len(north) == 34
