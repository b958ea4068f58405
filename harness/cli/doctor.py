import click


@click.command()
@click.option("--install", metavar="A[,A]", default="", help="Install these agents now, not on first use.")
@click.option("--image", metavar="NAME", help="A ready Docker image to check.")
def doctor(install: str, image: str | None) -> None:
    """Say what is missing on this machine, and the fix.

    Exits 1 if there is no isolating sandbox or no writable cache. The rest is optional.
    """
    from harness.checkup import examine, install_agents

    install_agents([name.strip() for name in install.split(",") if name.strip()], image)
    findings = list(examine(image))
    for finding in findings:
        print(f"{'ok' if finding.present else 'MISSING' if finding.needed else '-':8}{finding.name}: {finding.detail}")
    raise SystemExit(any(finding.needed and not finding.present for finding in findings))
