import sys

import pytest

from hornbeam.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        monkeypatch.setattr(sys, "argv", ["hornbeam", *command.split()])
        with pytest.raises(SystemExit) as ending:
            main()
        output, errors = capfd.readouterr()
        assert ending.value.code == status, errors
        return output, errors

    return run
