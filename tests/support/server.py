"""The life of a real server that a test runs in the foreground."""

import shutil
import subprocess


class ForegroundServer:
    """A subclass has a `folder`, which is removed at the end, a `log`, `_command()` and `_wait_until_up()`."""

    def __enter__(self):
        self._process = subprocess.Popen(self._command())
        try:
            self._wait_until_up()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.terminate()
        self._process.wait()
        print(self.log)
        shutil.rmtree(self.folder, ignore_errors=True)
