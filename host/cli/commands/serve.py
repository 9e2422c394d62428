"""Be a player for a General Game Playing manager, until Ctrl-C."""

import argparse
import contextlib
import re
import socket

import propnet
from host.cli import options, terminal
from host.players.specs import GGP_PORT, PlayerSpec, usable_cores
from host.server import ServerSettings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add(
        parser,
        "-p --player",
        options.player,
        "PLAYER",
        f"{options.BUILT_IN}; or module:Class (default: mcts, on every core)",
    )
    options.add(
        parser,
        "--host",
        _word,
        None,
        "the address to listen on; 0.0.0.0 lets other machines in",
        default="127.0.0.1",
    )
    options.add_count(
        parser, "--port", 65535, "the TCP port; 0 takes any that is free", least=0, default=GGP_PORT
    )
    parser.add_argument("--name", type=_word, default=ServerSettings.name, help="(default: %(default)s)")
    options.add_clock(
        parser, "--margin", "stop searching this long before the play clock ends", ServerSettings.margin
    )
    options.add_clock(
        parser,
        "--patience",
        "be free again when the manager is silent for both clocks and this long",
        ServerSettings.patience,
    )
    parser.add_argument("--no-ponder", action="store_true", help="think only when asked for a move")
    options.add_depth_limit(parser)
    options.add_seed(parser, default=None)
    options.add_engine(parser)
    options.add_build_budget(parser)


def run(arguments: argparse.Namespace) -> int:
    import asyncio

    player = arguments.player or PlayerSpec.parse(f"mcts:threads={usable_cores()}")
    if player.is_remote:
        raise propnet.ArgumentError(f"{player} is a server already; give that address to the manager")
    if player.kind == "human":
        raise propnet.ArgumentError("a server has no keyboard; play against one with `propnet play`")
    options.find_code_here([player])
    options.show_notes()
    settings = ServerSettings(
        player,
        name=arguments.name,
        margin=arguments.margin,
        patience=arguments.patience,
        ponder=not arguments.no_ponder,
        seed=arguments.seed,
        depth_limit=arguments.depth_limit,
        **options.for_loading(arguments),
    )
    asyncio.run(_serve(settings, arguments.host, arguments.port))
    return 0


async def _serve(settings: ServerSettings, host: str, port: int) -> None:
    import asyncio

    from host.server.http import serving

    async with contextlib.AsyncExitStack() as stack:
        try:
            server = await stack.enter_async_context(serving(settings, host, port))
        except (socket.gaierror, UnicodeError) as error:
            raise propnet.ArgumentError(f"cannot listen on {host}: {error}") from None
        greeting = terminal.plain(f"{settings.player} is listening on {server.url}")
        terminal.console().print(greeting, soft_wrap=True)
        with terminal.progress("Warming up (the first run compiles the search)"):
            await server.warm()
        terminal.complain("note", "the player has warmed up")
        await asyncio.Event().wait()


def _word(text: str) -> str:
    if not re.fullmatch(r"[^\s();]{1,255}", text) or not text.isprintable():
        raise argparse.ArgumentTypeError(f"expected one word, with no parenthesis or semicolon, not {text!r}")
    return text
