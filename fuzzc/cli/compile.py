"""fuzzc compile"""

from typing import Any

import click

from fuzzc import api
from fuzzc.cli.console import print_json
from fuzzc.cli.options import json_option, table_options
from fuzzc.cli.verify import check_options, findings_json, findings_lines


@click.command("compile")
@click.argument("model", metavar="MODEL.json")
@click.option("-o", "--output", required=True, metavar="OUT", help="OUT.c (and .h) or OUT.onnx.")
@click.option("--name", metavar="NAME", help="What C names start with.  [default: OUT's stem]")
@click.option("--integer", is_flag=True, help="C with int16 inputs and no floating point.")
@click.option("--arduino", is_flag=True, help="Make the folder OUT an Arduino library.")
@click.option("--named-inputs", is_flag=True, help="ONNX with an input for each column.")
@click.option("--status", is_flag=True, help="ONNX with the outputs status and margin as well.")
@check_options
@click.option("--verify/--no-verify", default=True, help="Whether to run the output first.")
@click.option("--force", is_flag=True, help="Overwrite an output that has another interface.")
@click.option("--dump-plan", is_flag=True, help="Print the plan that the passes left.")
@json_option
@table_options("data")
def command(model: str, output: str, dump_plan: bool, as_json: bool, **options: Any) -> None:
    """Turn a model into C or ONNX. Nothing is written unless it agrees with the reference.

    \b
    Examples:
      fuzzc compile pump.json -o pump.onnx
      fuzzc compile pump.json -o pump.c --integer --data readings.csv --on cortex-m0
    """
    from fuzzc.compiler.plan import dump

    report = api.compile(model, output, **options)
    steps = report.plan.steps
    if as_json:
        files = {str(path): size for path, size in report.files.items()}
        plan = {"passes": dict(steps), "plan": dump(report.plan) if dump_plan else None}
        print_json({"files": files, **plan, **findings_json(report.findings)})
        return
    passes = [f"{step.name.capitalize()}: {step.effect}." for step in steps]
    written = ", ".join(f"{path} ({size:,} bytes)" for path, size in report.files.items())
    lines = [dump(report.plan)] if dump_plan else passes
    click.echo("\n".join([*lines, *findings_lines(report.findings), f"Wrote {written}."]))
