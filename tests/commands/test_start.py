import subprocess
import sys


def test_the_command_line_loads_no_slow_library():
    """They must load while the kernel boots, and not before it starts or before --help."""
    code = (
        "import sys; from reportkit.commands.main import build_parser; build_parser();"
        "print(*{'nbformat', 'nbconvert', 'papermill', 'numpy', 'pandas'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert done.stdout.split() == []
