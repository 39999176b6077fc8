"""Security events with nested fields, named as in the Elastic Common Schema."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.tables import LOG_START, WORDS, Dice, KeyedDice, concat, in_pieces

DAYS = 14
CATEGORIES = {"process": 45, "network": 30, "authentication": 12, "file": 13}
PROGRAMS = """svchost.exe chrome.exe bash conhost.exe python3 sshd java cmd.exe PowerShell.exe curl
    node git rundll32.exe cron systemd whoami wget certutil.exe nc""".split()
PORTS = {443: 60, 80: 12, 53: 14, 22: 4, 445: 3, 3389: 1, 8080: 4, 5432: 2}


def group(present: pa.Array | None = None, **fields: pa.Array) -> pa.StructArray:
    absent = None if present is None else pc.invert(present)
    return pa.StructArray.from_arrays(list(fields.values()), list(fields), mask=absent)


def address(dice: Dice, private_share: float) -> pa.Array:
    first = np.where(dice.chance(private_share), 10, dice.between(11, 220))
    return concat(first, *(part for _ in range(3) for part in (".", dice.between(0, 255))))


def piece(first: int, rows: int, total: int) -> pa.Table:
    dice = Dice(first + 11, rows)
    millis = (first + np.arange(rows)) * (DAYS * 86_400_000 // total) + dice.between(0, 999)
    category = dice.weighted(CATEGORIES)
    is_a = {name: pc.equal(category, name) for name in CATEGORIES}
    has_peer = pc.or_(is_a["network"], is_a["authentication"])

    machine = dice.skewed(4000, 2)
    host = KeyedDice(1, machine)
    user = concat(dice.one_of(WORDS[:2]), machine // 2)
    program = pa.array(PROGRAMS).take(dice.skewed(len(PROGRAMS), 3))
    folder = host.one_of(["C:\\Windows\\System32\\", "/usr/bin/", "/opt/tools/bin/"])
    peer = KeyedDice(2, dice.skewed(total // 20 + 1, 5))
    source_ip, source_port = address(peer, 0.6), dice.between(1024, 65_535)
    failed = dice.chance(0.08)

    flag = dice.weighted({"--config": 50, "-v": 30, "/c": 15, "-Enc": 1, "--no-sandbox": 4})
    target = concat(
        dice.weighted({"/var/lib/": 60, "C:\\Users\\": 37, "http://": 3}),
        dice.one_of(WORDS),
        dice.skewed(50_000, 4),
        dice.one_of([".yml", ".log", ".ps1", ".json", ".sh"]),
    )
    words = pa.concat_arrays([program, flag, target])
    arguments = pa.ListArray.from_arrays(
        np.arange(rows + 1, dtype=np.int32) * 3,
        words.take(np.arange(rows * 3).reshape(3, rows).T.ravel()),
    )
    login = concat(
        pc.if_else(failed, "Failed", "Accepted"),
        " password for ",
        user,
        " from ",
        source_ip,
        " port ",
        source_port,
        " ssh2",
    )
    return pa.table(
        {
            "@timestamp": (LOG_START + millis.astype("timedelta64[ms]")).astype("datetime64[ms]"),
            "event": group(
                id=concat(dice.between(0, 2**62)),
                category=category,
                action=dice.weighted({"start": 50, "end": 30, "connect": 15, "change": 5}),
                outcome=pc.if_else(failed, "failure", "success"),
            ),
            "host": group(
                name=concat(host.one_of(WORDS), "-", machine),
                os=group(type=host.one_of(["windows", "linux", "linux", "macos"])),
            ),
            "user": group(name=user),
            "process": group(
                is_a["process"],
                name=program,
                executable=concat(folder, program),
                command_line=concat(folder, program, " ", flag, " ", target),
                args=arguments,
                pid=pa.array(dice.between(1, 65_535)),
                parent=group(name=pa.array(PROGRAMS).take(dice.skewed(len(PROGRAMS), 2))),
            ),
            "source": group(has_peer, ip=source_ip, port=pa.array(source_port)),
            "destination": group(
                has_peer,
                ip=address(KeyedDice(3, dice.skewed(200_000, 6)), 0.5),
                port=dice.weighted(PORTS),
                bytes=pa.array(dice.random.lognormal(7, 2, rows).astype(np.int64)),
            ),
            "file": group(is_a["file"], path=target),
            "message": pc.if_else(is_a["authentication"], login, None),
        }
    )


def events(total: int) -> Iterator[pa.Table]:
    return in_pieces(piece, total)
