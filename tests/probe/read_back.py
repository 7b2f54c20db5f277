"""Writes a chip's memory to standard output, as pyOCD reads it through a virtual probe.

Usage: read_back.py SOCKET CmsisDap|StLink2 ADDRESS BYTES
"""

import socket
import sys

from pyocd.core.session import Session
from pyocd.probe.cmsis_dap_probe import CMSISDAPProbe
from pyocd.probe.pydapaccess.dap_access_cmsis_dap import DAPAccessCMSISDAP
from pyocd.probe.pydapaccess.interface.interface import Interface
from pyocd.probe.stlink_probe import StlinkProbe


class Cable:
    def __init__(self, path: str) -> None:
        connection = socket.socket(socket.AF_UNIX)
        connection.connect(path)
        self.lines = connection.makefile("rw")
        self.ask("claim")

    def ask(self, request: str) -> bytearray:
        print(request, file=self.lines, flush=True)
        status, _, data = self.lines.readline().partition(" ")
        if status != "ok":
            raise OSError(f"the probe answered {status!r}")
        return bytearray.fromhex(data)


class DapInterface(Interface):
    def __init__(self, cable: Cable) -> None:
        super().__init__()
        self.cable = cable
        self.serial_number = "virtual"

    @property
    def is_bulk(self) -> bool:
        return True

    def open(self) -> None:
        pass

    def close(self) -> None:
        pass

    def write(self, data: list[int]) -> None:
        self.cable.ask(f"send {bytes(data).hex()}")

    def read(self) -> bytearray:
        return self.cable.ask("receive 1024")


class StLinkInterface:
    serial_number = "virtual"
    vendor_name = "STMicroelectronics"
    product_name = "STM32 STLink"
    version_name = "V2-1"
    max_packet_size = 64

    def __init__(self, cable: Cable) -> None:
        self.cable = cable

    def open(self) -> None:
        pass

    def close(self) -> None:
        pass

    def transfer(
        self, command: list[int], writeData: list[int] | None = None, readSize: int | None = None, timeout: int = 0
    ) -> bytearray | None:
        self.cable.ask(f"send {bytes(command).ljust(16, bytes(1)).hex()}")
        if writeData is not None:
            self.cable.ask(f"send {bytes(writeData).hex()}")
        return self.cable.ask(f"receive {readSize}") if readSize else None


class BareStLink(StlinkProbe):
    def _get_board_id(self) -> None:
        """pyOCD would look for the probe's USB drive."""


def main(path: str, kind: str, address: str, length: str) -> None:
    cable = Cable(path)
    if kind == "CmsisDap":
        probe = CMSISDAPProbe(DAPAccessCMSISDAP(None, interface=DapInterface(cable)))
    else:
        probe = BareStLink(StLinkInterface(cable))
    with Session(probe, target_override="cortex_m", connect_mode="attach", no_config=True) as session:
        sys.stdout.buffer.write(bytes(session.target.read_memory_block8(int(address), int(length))))


main(*sys.argv[1:])
