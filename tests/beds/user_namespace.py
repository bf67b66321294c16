"""user_namespace.py FIRST_UID COMMAND...

Runs COMMAND as the root of a new user namespace, whose ids are the host's 65,536 from FIRST_UID.
It needs root. util-linux 2.38 cannot map a range of ids without newuidmap and /etc/subuid.
"""

import ctypes
import os
import signal
import sys

CLONE_NEWUSER = 0x10000000
PR_SET_PDEATHSIG = 1


def main(first_uid: int, command: list[str]) -> int:
    libc = ctypes.CDLL(None)
    unshared, mapped = os.pipe(), os.pipe()
    if (child := os.fork()) == 0:
        if libc.unshare(CLONE_NEWUSER) != 0:
            sys.exit("cannot make a user namespace")
        os.close(mapped[1])
        os.write(unshared[1], b".")
        if not os.read(mapped[0], 1):
            sys.exit("the user namespace got no ids")
        os.setgroups([])
        os.setresgid(0, 0, 0)
        os.setresuid(0, 0, 0)
        libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        os.execvp(command[0], command)
    os.close(unshared[1])
    if os.read(unshared[0], 1):
        for name in ("uid_map", "gid_map"):
            with open(f"/proc/{child}/{name}", "w", encoding="ascii") as table:
                table.write(f"0 {first_uid} 65536")
        os.write(mapped[1], b".")
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
