"""Whatever is guessed of a CSV file's layout, each of its lines is accounted for."""

import csv
import io
import logging
import random
import re

import pytest

from picket_tfx.core.errors import InputError
from picket_tfx.formats.tables import read_table

SEEDS = range(12)
CITIES = ["Oslo", "Rome", "Lima", "New York", "Bern"]
CELLS = {
    "count": lambda rng: str(rng.randrange(500)),
    "price": lambda rng: f"{rng.uniform(1, 90):.2f}",
    "day": lambda rng: f"2024-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
    "city": lambda rng: rng.choice(CITIES),
    "name": lambda rng: "".join(rng.choices("bdgklmprstaeiou", k=7)),
}
TEXT = ["city", "name"]


class Sample:
    """A seeded table of random shape, with at least one column of text."""

    def __init__(self, seed, kinds=tuple(CELLS)):
        self.rng = rng = random.Random(seed)
        self.kinds = [*rng.choices(kinds, k=rng.randint(1, 4)), rng.choice(TEXT)]
        rng.shuffle(self.kinds)
        self.names = [f"{kind}_{at}" for at, kind in enumerate(self.kinds)]
        self.text_at = next(at for at, kind in enumerate(self.kinds) if kind in TEXT)
        self.rows = [[CELLS[kind](rng) for kind in self.kinds] for _ in range(rng.choice([30, 200, 1500]))]
        self.delimiter = rng.choice(",,;\t|")

    def lines(self, *above):
        """Unquoted, whatever the cells hold."""
        return "".join(self.delimiter.join(cells) + "\n" for cells in [*above, *self.rows])

    def standard(self):
        quoting, ending = self.rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), self.rng.choice(["\n", "\r\n"])
        writer = csv.writer(text := io.StringIO(), delimiter=self.delimiter, quoting=quoting, lineterminator=ending)
        writer.writerows([self.names, *self.rows])
        return text.getvalue()


@pytest.fixture
def read(tmp_path, caplog):
    def read(text):
        caplog.set_level(logging.WARNING)
        (tmp_path / "table.csv").write_bytes(text.encode())
        return read_table(tmp_path / "table.csv")

    return read


def cells_of(table):
    return [list(row) for row in zip(*map(table.text, table.names), strict=True)]


def assert_no_row_vanishes(read, text, rows):
    try:
        table = read(text)
    except InputError as error:
        assert re.search(r"line \d+", str(error))
    else:
        assert len(table) == rows
        assert all(re.match(r"line \d+ ", reason) for reason in table.problems.values())


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kinds", [tuple(CELLS), TEXT], ids=["mixed", "all text"])
def test_a_standard_file_is_read_cell_for_cell(read, seed, kinds):
    sample = Sample(seed, kinds)
    odd = ['5" nail', '"Big" Al', "'s-Gravenhage", "a, b; c|d", "one\ntwo", "Dear Al,\nwell, thanks\n\nBo", "C:\\x\\"]
    for row in sample.rng.sample(sample.rows, sample.rng.choice([1, 3, 15])):
        row[sample.text_at] = sample.rng.choice(odd)
    table = read(sample.standard())
    assert (table.names, cells_of(table), table.problems) == (sample.names, sample.rows, {})


@pytest.mark.parametrize("seed", SEEDS)
def test_apostrophes_are_part_of_their_cells(read, seed):
    sample = Sample(seed)
    for row in sample.rng.sample(sample.rows, sample.rng.choice([2, 20])):
        row[sample.text_at] = sample.rng.choice(["'s-Hertogenbosch", "Forli'", "O'Hare", "'quoted'"])
    assert cells_of(read(sample.lines(sample.names))) == sample.rows


@pytest.mark.parametrize("seed", range(40))
def test_stray_quotes_swallow_no_row(read, seed):
    sample = Sample(seed)
    lines, rng = [sample.names, *sample.rows], sample.rng
    for _ in range(rng.randint(1, 3)):
        first, at = rng.choice([0, 1, rng.randrange(len(lines))]), rng.randrange(len(sample.names))
        last = min(first + rng.choice([1, 2, 9, 1000]), len(lines) - 1)
        lines[first][at] = '"' + lines[first][at]
        lines[last][rng.choice([at, at, 0])] += '"'
    assert_no_row_vanishes(read, sample.lines(sample.names), len(sample.rows))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("kinds", [tuple(CELLS), TEXT], ids=["mixed", "all text"])
def test_a_file_that_gains_a_column_loses_no_row(read, seed, kinds):
    sample = Sample(seed, kinds)
    for row in sample.rows[sample.rng.choice([1, 3, 11, 25, len(sample.rows) - 2]) :]:
        row.append(CELLS[kinds[seed % 2]](sample.rng))
    assert_no_row_vanishes(read, sample.lines(sample.names), len(sample.rows))


@pytest.mark.parametrize("seed", SEEDS)
def test_titles_are_reported_and_the_rest_is_read(read, caplog, seed):
    sample = Sample(seed)
    titles = sample.rng.sample([["Sales report"], ["Bob's export"], ["2024"], ["Printed 2024-03-25"]], 1 + seed % 3)
    table = read(sample.lines(*titles, *[[]] * (seed % 2), sample.names))
    assert (table.names, cells_of(table)) == (sample.names, sample.rows)
    assert f"passed over {len(titles)} title line" in caplog.text


@pytest.mark.parametrize("seed", SEEDS)
def test_a_file_without_a_header_keeps_its_first_row(read, caplog, seed):
    sample = Sample(seed, ["count", "price", "day"])
    assert cells_of(read(sample.lines())) == sample.rows
    assert "has no header" in caplog.text


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "names", [["2021", "2022"], ["2023", "2010", "1995"], ["0", "1", "2"], ["2024-01-01", "2024-02-01", "2024-03-01"]]
)
def test_years_and_even_steps_are_names(read, seed, names):
    rng = random.Random(seed)
    rows = [[CELLS["name"](rng), *(str(rng.randrange(3000)) for _ in names)] for _ in range(40)]
    table = read("".join(",".join(cells) + "\n" for cells in [["name", *names], *rows]))
    assert (table.names, cells_of(table)) == (["name", *names], rows)


def test_a_first_row_of_years_in_order_is_a_row_among_its_like(read):
    assert len(read("".join(f"name {at},{1900 + at},{1970 + at}\n" for at in range(30)))) == 30


def test_a_first_line_that_may_be_either_is_refused(read):
    with pytest.raises(InputError, match="line 1 may be the header or a row"):
        read("id,10,25,50\n" + "".join(f"{at},{at * 7 % 50},{at * 3 % 50},{at * 11 % 50}\n" for at in range(40)))


def test_a_comma_in_a_cell_of_two_lines_does_not_make_it_two_rows(read):
    table = read('who,note\nAl,"Hello\nwell, thanks"\n' + "Bo,fine\n" * 20)
    assert table.frame["note"].tolist() == ["Hello\nwell, thanks"] + ["fine"] * 20


def test_lines_that_look_like_rows_are_refused_or_among_long_cells_reported(read, caplog):
    text = "n,note\n" + "1,fine\n" * 20 + '2,"odd\n3,odd"\n'
    with pytest.raises(InputError, match="quote on line 22 closes on line 23"):
        read(text)
    assert len(read(text + '4,"two\nlines"\n')) == 22
    assert "quote on line 22 closes on line 23" in caplog.text


def test_a_backslash_escapes_a_quote_anywhere_in_the_file(read):
    table = read("k,note\n" + "1,plain\n" * 2500 + '2,"a \\"b\\", c"\n')
    assert (table.frame["note"].iloc[-1], table.problems) == ('a "b", c', {})


def test_each_line_of_a_run_of_open_quotes_is_a_problem_of_its_own(read):
    table = read("a,b,c\n" + "1,2,3\n" * 1000 + 'x",y,"z\n' * 30_000)
    assert (len(table), len(table.problems)) == (31_000, 30_000)
