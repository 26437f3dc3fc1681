"""A made-up coding session: what the scripted models say, and what the tools answer."""

from typing import NamedTuple

from turnout_scripted import Call, Say

TASK = "Orders with a coupon get the wrong tax. Fix it."
# The instructions and files are as long as a real agent's, since a switch of model pays to send them again.
PREAMBLE = {
    "system": "You are a coding agent. Read before you edit, and run the tests when you are done.\n" * 200,
    "tools": [
        {"name": name, "input_schema": {"type": "object"}} for name in ("Grep", "Read", "Edit", "Bash")
    ],
    "cache_control": {"type": "ephemeral"},
}


class Step(NamedTuple):
    """One tool call of the story, with its result and a label for the table."""

    call: Call
    result: str
    label: str
    failed: bool = False

    @property
    def say(self) -> Say:
        return Say("I will work out what the totals should be before the next step. " * 20, calls=[self.call])


def _read(file: str) -> Step:
    source = "".join(f"{line}\ttotal_{line} = subtotal(order) - discount(order)\n" for line in range(1, 201))
    return Step(Call("Read", {"file_path": file}), source, f"Read {file}")


def _edit(file: str, old: str, new: str) -> Step:
    call = Call("Edit", {"file_path": file, "old_string": old, "new_string": new})
    return Step(call, f"The file {file} has been updated.", f"Edit {file}")


def _test(failure: str = "") -> Step:
    call = Call("Bash", {"command": "pytest -q"})
    if not failure:
        return Step(call, "12 passed in 0.31s", "pytest: 12 passed")
    output = f"Exit code 1\nFAILED test_cart.py::test_coupon - {failure}\n1 failed, 11 passed in 0.34s"
    return Step(call, output, "pytest: 1 failed", failed=True)


STEPS = (
    Step(Call("Grep", {"pattern": "coupon"}), "cart.py\ntax.py", "Grep coupon"),
    _read("cart.py"),
    _edit("cart.py", "tax(subtotal)", "tax(subtotal - discount)"),
    _test("assert 97.21 == 97.20"),
    _edit("cart.py", "return total", "return round(total, 2)"),
    _test("assert 97.19 == 97.20"),
    _read("tax.py"),
    _edit("tax.py", "float(rate)", "Decimal(rate)"),
    _test(),
    _edit("CHANGELOG.md", "## Fixed", "## Fixed\n- Tax on orders with a coupon."),
)
ANSWER = "Tax is now charged on the discounted price, and the tests pass."

ADVICE = "Take the coupon off before tax, and use Decimal."
AFTER_ADVICE = Say("I will start with the tax code.", calls=[_read("tax.py").call])

BEFORE_REVIEW = 3
"""How many of the steps have been taken when the executor claims to be done."""
CLAIM = "Done. The tax is fixed."
REDO = "REDO: no test was run. Run pytest."
AFTER_REDO = Say("I will run the tests first.", calls=[_test().call])
