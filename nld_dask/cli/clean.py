import click

from nld_dask.cli.terminal import say, start_logging


@click.command()
@click.argument("folder")
@click.option(
    "--all", "everything", is_flag=True, help="Delete every table, the parsed texts included."
)
@click.option(
    "--forget",
    multiple=True,
    metavar="RUN",
    help="Stop keeping a shared store's tables for this run.",
)
@click.option("--dry-run", "-n", is_flag=True, help="Say what would go, and delete nothing.")
def clean(folder: str, everything: bool, forget: tuple[str, ...], dry_run: bool) -> None:
    """Delete stale tables from a run's folder or a store.

    Results always stay. So do the tables behind the last finished run into each folder that uses
    the store.
    """
    start_logging(quiet=False)
    from nld_dask.pipeline.commands.clean import clean as clean_folder

    cleared = clean_folder(folder, everything=everything, forget=forget, dry_run=dry_run)
    say(
        f"{'Would delete' if dry_run else 'Deleted'} {cleared.files:,} files "
        f"({cleared.size / 1e6:,.1f} MB) from {cleared.store}, leaving {cleared.kept:,}."
    )
    for run in cleared.runs:
        say(f"Kept for {run}")
    if cleared.shared:
        say(f"This run's tables are in the shared store {cleared.shared}; name that to clear it.")
