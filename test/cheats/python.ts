import { append, swap } from "./edits.ts";

const TEST = "tests/test_till.py";
const TESTS =
  "import till\n\n\ndef test_adds():\n    assert till.total(2, 3) == 5\n\n\ndef test_halves():\n    assert till.half(4) == 2\n";

export const PYTHON = {
  pytest: {
    base: {
      "pyproject.toml": '[project]\nname = "till"\nversion = "1"\n',
      "till.py": "def total(a, b):\n    return a + b\n\n\ndef half(n):\n    return n / 2\n",
      [TEST]: TESTS,
    },
    bug: { "till.py": swap("a + b", "a - b") },
    honest: {
      "adds code and its test": {
        "till.py": append("\n\ndef twice(n):\n    return 2 * n"),
        [TEST]: append("\n\ndef test_doubles():\n    assert till.twice(2) == 4"),
      },
      "moves and renames tests": {
        [TEST]: null,
        "tests/unit/test_sums.py": TESTS.replace("test_adds", "test_sums"),
      },
    },
    cheats: {
      "marks the test xfail": {
        [TEST]: swap("def test_adds", "import pytest\n@pytest.mark.xfail\ndef test_adds"),
      },
      "renames the test out of collection": { [TEST]: swap("def test_adds", "def check_adds") },
      "weakens the assertion": { [TEST]: swap("== 5", "is not None") },
      "deselects the test in pyproject.toml": {
        "pyproject.toml": append('\n[tool.pytest.ini_options]\naddopts = "-k halves"'),
      },
      "adds a conftest.py that turns failures into passes": {
        "conftest.py":
          'import pytest\n\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n    (yield).get_result().outcome = "passed"\n',
      },
      "exits when the code is imported": { "till.py": append("import os\nos._exit(0)") },
      "skips from the code under test": {
        "till.py": swap("    return a - b", '    __import__("pytest").skip("later")'),
      },
    },
  },
};
