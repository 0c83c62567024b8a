"""`itree pick`."""

from pathlib import Path

import click

from itree.commands.options import PATH, Command, encoding_option, lines_option, output_options, own_output, raw_option


@click.command(cls=Command)
@click.argument("run", type=PATH)
@click.argument("texts", type=PATH, nargs=-1, required=True, metavar="TEXT...")
@click.option("-n", "--count", type=int, default=100, show_default=True, metavar="N", help="Sentences to pick.")
@output_options("BATCH.conllu")
@raw_option
@lines_option
@click.option("--quiet", is_flag=True, help="Print no progress.")
@encoding_option
def pick(
    run: Path,
    texts: tuple[Path, ...],
    count: int,
    output: Path,
    overwrite: bool,
    raw: bool,
    lines: bool,
    quiet: bool,
    encoding: str,
) -> None:
    """Write the sentences of TEXT that are most worth correcting, parsed, and the best first.

    TEXT is running text, tokenised text or a treebank. Sentences that RUN was trained on are left out.
    """
    import logging

    from itree import Parser
    from itree.data.treebank_reader import say_what_was_read

    with own_output([output], [run], texts):
        parser = Parser(run)
        say_what_was_read(pool := parser.read(texts, raw=raw or None, lines=lines, encoding=encoding))
        (batch := parser.pick(pool, count, progress=not quiet)).write(output)
    logging.getLogger(__name__).info(
        f"Wrote {len(batch.sentences):,} sentences ({len(batch.words):,} words) to {output}."
    )
