"""A contender in a process of its own, which can be stopped."""

import sys
import warnings
from contextlib import suppress
from dataclasses import replace

from benchmarks.isolation import CONTEXT
from benchmarks.sweep.families import FAMILIES
from benchmarks.sweep.operations import operate
from benchmarks.sweep.shapes import generate

STOPPED = "stopped"


def _serve(family, name, pipe):
    """Each contender keeps a process, in which a small table first loads its code."""
    warnings.simplefilter("ignore")
    build = FAMILIES[family][name]
    while shape := pipe.recv():
        try:
            small = replace(
                shape, n_rows=min(shape.n_rows, 600), n_columns=min(shape.n_columns, 99)
            )
            for _ in operate(build(small), generate(small), effort=0):
                pass
            case = generate(shape)
            pipe.send(("ready", 0))
            for result in operate(build(shape), case):
                pipe.send(result)
        except Exception as error:  # a peer may refuse a shape, or one operation on it
            print(f"{name}: {error!r:.150}", file=sys.stderr)
        pipe.send(None)


class Runner:
    def __init__(self, family, name):
        self._job, self._process = (family, name), None

    def measure(self, shape, patience):
        """Seconds by operation. One that outlasts `patience` has that, and ends the process."""
        if not self._process:
            self._pipe, theirs = CONTEXT.Pipe()
            self._process = CONTEXT.Process(target=_serve, args=(*self._job, theirs), daemon=True)
            self._process.start()
            theirs.close()
        self._pipe.send(shape)
        results = {}
        with suppress(EOFError):
            while self._pipe.poll(patience if results else None):
                if not (result := self._pipe.recv()):
                    return results
                results[result[0]] = result[1]
            results.setdefault(STOPPED, "fit" not in results)
            results.setdefault("fit", patience)
        self.close()
        return results

    def close(self):
        if self._process:
            self._process.kill()
            self._process.join()
        self._process = None
