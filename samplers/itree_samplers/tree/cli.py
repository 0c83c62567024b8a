"""`itree-sample`. The sampler is imported only once there is work, which keeps `--help` quick."""

from pathlib import Path
from typing import Any

import click

from itree.commands.options import (
    CONTEXT,
    PATH,
    Command,
    encoding_option,
    preset_option,
    training_options,
    with_resumed_options,
)
from itree_samplers.tree import CHILDREN_NAMES, EMISSIONS


class _ManyTexts(Command):
    """`--text a.txt b.txt`, as a shell expands `--text *.txt`. Click would take the second for a treebank."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spelled, option = list[str](), ""
        for argument in args:
            if argument.startswith("-"):
                option = argument
            elif option == "--text" and spelled[-1] != option:
                spelled.append(option)
            spelled.append(argument)
        return super().parse_args(ctx, spelled)


@click.command("itree-sample", cls=_ManyTexts, context_settings=CONTEXT)
@click.argument("treebanks", type=PATH, nargs=-1, required=True, metavar="TREEBANK...")
@training_options
@preset_option
@click.option("--children", type=click.Choice(CHILDREN_NAMES), help="How children are drawn.  [default: by preset]")
@click.option(
    "--emissions", type=click.Choice(EMISSIONS), help="By word type or token, or of numbers.  [default: by preset]"
)
@click.option("--split-tags", type=click.Choice(["upos", "xpos"], False), help="Learn subclasses of these tags.")
@click.option("--codebook", type=PATH, metavar="FILE", help="A table of classes to seed: name, words.")
@click.option("--classes", type=int, metavar="K", help="Fix the number of classes, or of subclasses a tag.")
@click.option("--initial-classes", type=int, metavar="K", help="Classes at the start, or subclasses a tag.")
@click.option("--class-cost", type=float, help="Nats a class, over √words; 0 is the plain HDP.  [default: 0.18]")
@click.option("--sequence", is_flag=True, help="Read each sentence as a chain (the HDP-HMM). Needs no trees.")
@click.option("--text", type=PATH, multiple=True, metavar="FILE...", help="Plain text to learn from beside the trees.")
@click.option("--rho", type=float, help="Smoothing of each class's words.  [default: by preset]")
@click.option("--alpha", type=float, help="Concentration of each context.  [default: by preset]")
@click.option("--gamma", type=float, help="Concentration of β; higher gives more classes.  [default: by preset]")
@click.option("--zeta", type=float, help="Concentration of simultaneous children's lists.  [default: resampled]")
@click.option("--sweeps", type=int, metavar="N", help="Sweeps in all.  [default: by preset]")
@click.option("--skip-invalid", is_flag=True, help="Leave sentences that are no trees unlabelled.")
@click.option("--threads", type=int, metavar="N", help="Of one chain, with Gaussian emissions.  [default: all]")
@click.option("--shards", type=int, metavar="N", help="Spread such a chain over so many workers of --scheduler.")
@encoding_option
@click.version_option(package_name="infinite-tree")
def main(treebanks: tuple[Path, ...], run: Path, resume: bool, overwrite: bool, quiet: bool, **options: Any) -> None:
    """Learn word classes from dependency trees.

    A TREEBANK is a CoNLL-U, CoNLL-X or Malt-TAB file, gzipped or not, or a folder of them. With --sequence it may
    also be tokenised text, a sentence a line.
    """
    from itree.commands.classes import print_classes
    from itree.data.treebank_reader import read_treebank, say_what_was_read
    from itree_samplers import InfiniteTree

    options = with_resumed_options(options | {"text": list(options["text"]) or None})
    treebank = read_treebank(treebanks, encoding=options.pop("encoding"))
    say_what_was_read(treebank)
    model = InfiniteTree(**options).fit(treebank, run=run, resume=resume, overwrite=overwrite, progress=not quiet)
    if skipped := model.metrics_["skipped_sentences"]:
        click.echo(f"Skipped {skipped:,} sentences that are no trees; their words have no class.", err=True)
    if not quiet:
        print_classes(model.result_, run)
