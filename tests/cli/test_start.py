import subprocess
import sys

_SCRIPT = """
import sys
import malaria_core.cli, malaria_core.laboratory.settings
print({"scipy", "skimage", "ai_edge_litert"} & set(sys.modules))
"""


def test_the_laboratorys_rules_load_without_the_analysis():
    output = subprocess.check_output([sys.executable, "-c", _SCRIPT], text=True)
    assert output.strip() == "set()"
