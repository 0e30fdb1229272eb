"""Trains or fine-tunes slicefill's networks on a folder of cases. Run it again to resume."""

import argparse
from importlib import import_module

COMMANDS = {
    "deep": ".deep.command",
    "deep-paper": ".paper",
    "ducts": ".ducts.command",
    "extend": ".extend.command",
    "liver": ".ducts.liver_command",
}


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser("slicefill-train", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    try:
        modules = {name: import_module(path, __package__) for name, path in COMMANDS.items()}
    except ModuleNotFoundError as missing:
        raise SystemExit(f"{missing}: training needs `pip install 'slicefill[train]'`") from None
    for name, module in modules.items():
        summary = str(module.__doc__).splitlines()[0]
        module.add_arguments(
            commands.add_parser(
                name,
                help=summary,
                description=module.__doc__,
                formatter_class=argparse.ArgumentDefaultsHelpFormatter,
            )
        )
    options = parser.parse_args(arguments)
    try:
        modules[options.command].run(options)
    except OSError as cause:
        raise SystemExit(str(cause)) from None
    except KeyboardInterrupt:
        raise SystemExit("stopped; the same command resumes from the last checkpoint") from None
    print(f"wrote {options.output}")


if __name__ == "__main__":
    main()
