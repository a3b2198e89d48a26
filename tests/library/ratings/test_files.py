import gzip

import numpy as np
import pandas as pd
import pytest

import rbmjax
from rbmjax.ratings import Ratings, load_recommender, read_ratings, read_titles, save_recommender, train_recommender
from tests.helpers import ROOT

CASES = ROOT / "tests" / "cases"
ROWS = [("7", "12", 3.5), ("7", "5", 4.0), ("30", "12", 0.5), ("2", "9", 5.0)]
FRAME = pd.DataFrame(ROWS, columns=["userId", "movieId", "rating"])
CLEAN = FRAME.to_csv(index=False)
UNTIDY = {
    "no header": FRAME.to_csv(index=False, header=False),
    "an index": FRAME.to_csv(),
    "an index and no header": FRAME.to_csv(header=False),
    "numbered columns": FRAME.to_csv(index=False, header=["0", "1", "2"]),
    "other names": FRAME.to_csv(index=False, header=["who", "what", "how good"]),
    "another order": FRAME.assign(time=1)[["rating", "time", "movieId", "userId"]].to_csv(index=False),
    "names in a comment": "# " + FRAME[["movieId", "userId", "rating"]].to_csv(index=False),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "titles and blanks": "Our survey\n\n# exported today\n" + CLEAN.replace("\n", "\r\n\r\n"),
    "movielens 1m": "".join(f"{user}::{item}::{value}::978300760\n" for user, item, value in ROWS),
    "tabs": FRAME.to_csv(index=False, header=False, sep="\t"),
    "r": '"user" "item" "rating"\n' + "".join(f'"{n}" {u} {i} {v}\n' for n, (u, i, v) in enumerate(ROWS, 1)),
    "float ids": FRAME.astype(float).to_csv(index=False),
    "utf-16": CLEAN.encode("utf-16"),
    "gzip with a bom": gzip.compress(CLEAN.encode("utf-8-sig")),
}


def read(tmp_path, contents, **options):
    (tmp_path / "r").write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return listed(read_ratings(tmp_path / "r", **options))


def listed(ratings):
    return list(zip(ratings.users, ratings.items, ratings.values, strict=True))


@pytest.mark.parametrize("form", UNTIDY)
def test_untidy_forms_give_the_same_ratings(tmp_path, form):
    assert read(tmp_path, UNTIDY[form]) == ROWS


def test_workbooks_and_parquet(tmp_path):
    FRAME.to_excel(tmp_path / "r.xlsx")
    FRAME.to_parquet(tmp_path / "r.parquet")
    assert listed(read_ratings(tmp_path / "r.xlsx")) == listed(read_ratings(tmp_path / "r.parquet")) == ROWS


def test_ids_and_titles_are_any_text(tmp_path):
    assert read(tmp_path, 'user1,"a, b",4\nÉva,007,1\n') == [("user1", "a, b", 4), ("Éva", "007", 1)]
    (tmp_path / "t").write_text('movieId,title,genres\n1,"Big, The (1995)",a|b|c\n2,=1+1,d|e\n')
    assert read_titles(tmp_path / "t") == {"1": "Big, The (1995)", "2": "=1+1"}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("7,12,2", "line 6: user '7' has rated item '12' before .*line 2"),
        ("8,1,55", "line 6: the rating 55 is off the scale of 0.5 to 5"),
        ("8,1,0", "off the scale"),
        ("8,1,3.7", "off the scale"),
        ("8,1,", "never read as 0"),
        ("8,1,good", "'good' is not a number"),
        ("8,1", "line 6: 2 cell"),
        (",1,3", "the user is empty"),
    ],
)
def test_bad_lines_are_named(tmp_path, line, words):
    with pytest.raises(rbmjax.InputError, match=words):
        read(tmp_path, CLEAN + line)


def test_a_stated_scale_and_columns(tmp_path):
    assert read(tmp_path, "a,b,c\n-2,x,y\n0,x,z\n", scale=[-2, 2, 1], columns=["b", "c", "a"]) == [
        ("x", "y", -2),
        ("x", "z", 0),
    ]


def test_positions_are_never_taken_for_names(tmp_path):
    assert read(tmp_path, "1,5,4\n1,3,2\n", columns=[1, 2, 3]) == [("1", "5", 4), ("1", "3", 2)]


@pytest.mark.parametrize(
    ("contents", "words"),
    [
        ("review_id,user_id,business_id,stars\nr,u,b,4\n", "not clear which"),
        ("user,alien,brazil,heat\nann,4,5,3\n", "one row per rating"),
        ("user,item,rating\n1,10,4,5\n2,10,3,5\n", "decimal commas"),
        ("ann,alien,four\nann,brazil,4\n", "line 1: the rating 'four'"),
        ("user,item,rating\n# nothing\n", "is empty"),
    ],
)
def test_other_tables_are_not_read_as_ratings(tmp_path, contents, words):
    with pytest.raises(rbmjax.InputError, match=words):
        read(tmp_path, contents)


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("ratings_no_user.csv", "names no user column"),
        ("ratings_wide.csv", "users × items"),
        ("matrix.csv", "users × items"),
        ("ratings_index_from_1.csv", "4 columns and no header.*columns="),
        ("ratings_decimal_comma.csv", "4 columns and no header.*columns="),
        ("ratings_stray_quote.tsv", "line 4: .*stray quote"),
    ],
)
def test_files_that_would_pass_for_ratings_are_refused(name, words):
    with pytest.raises(rbmjax.InputError, match=words):
        read_ratings(CASES / name)


def test_hash_users_years_and_comments(tmp_path):
    assert listed(read_ratings(CASES / "ratings_hash_user.csv")) == [
        ("# 1 fan", "a", 4),
        ("bob", "a", 3),
        ("#x", "b", 2),
    ]
    assert read_titles(CASES / "titles_year_second.csv")["1"] == "Dinosaur Planet"
    (tmp_path / "r").write_text(UNTIDY["titles and blanks"])
    assert read_ratings(tmp_path / "r").notes == ("1 title line(s) skipped", "1 comment line(s) skipped")


def test_one_long_id_costs_only_its_own_room(tmp_path):
    ratings = Ratings.of(["x" * 1000, *(f"u{n % 50}" for n in range(2000))], np.arange(2001), [3] * 2001)
    model = train_recommender(ratings, hidden=2, updates=1)
    save_recommender(tmp_path / "m.npz", model)
    loaded = load_recommender(tmp_path / "m.npz")
    assert max(ratings.users.nbytes, loaded.ratings.users.nbytes) < 100 * len(ratings)
    assert loaded.top("x" * 1000, 3) == model.top("x" * 1000, 3)


def test_ids_as_floats_are_the_same_users():
    model = train_recommender(Ratings.of([7, 7, 8, 9], [1, 2, 2, 3], [5, 4, 1, 2]), hidden=2, updates=1)
    assert model.predict([7.0], [2.0]) == model.predict(["7"], [2]) != model.predict([70], [2])
    assert model.top(7.0) == model.top("7") and [item for item, _ in model.top({1.0: 5, 2.0: 4})] == ["3"]
    for call in (lambda: model.predict([np.nan], [1]), lambda: Ratings.of([7.0, np.nan], [1, 1], [3, 3])):
        with pytest.raises(rbmjax.InputError, match="id is missing"):
            call()
