"""Checks the GitHub workflows, with conda-forge's actionlint."""

from workshop import ROOT, conda, run

program = conda("linux-64", "actionlint") / "prefix/bin/actionlint"
run(program, *ROOT.glob(".github/workflows/*.yml"), cwd=ROOT)
