"""The task that every client is given: a repository with one failing test."""

TASK = "Make the test in test_calc.py pass."
TEST_COMMAND = "python3 -m unittest -q"

BROKEN, WRONG, RIGHT = "    return a - b", "    return a * b", "    return a + b"

FILES = {
    "calc.py": f"def add(a, b):\n{BROKEN}\n",
    "test_calc.py": """\
import unittest

from calc import add


class AddTest(unittest.TestCase):
    def test_add(self):
        self.assertEqual(add(2, 3), 5)
""",
}

FINAL_ANSWER = "The test passes now: add() subtracted its arguments."
