"""Findings and growth, worded for the page."""

import shlex
from collections.abc import Sequence
from typing import Any

from redzone.frames.folding import without_start_up
from redzone.frames.function_names import short_name
from redzone.model import Finding, Growth, Held, Kind, Site, Stack
from redzone.reports.advice import FOUND_LATE, hints_for
from redzone.reports.checkouts import statement_of
from redzone.reports.html.blocks import block_picture, memory_rows
from redzone.reports.html.graphs import MOST_NODES, chain, ring
from redzone.reports.html.links import site_links
from redzone.reports.html.stacks import StackTable
from redzone.reports.leak_lines import allocation_place, keeping
from redzone.reports.stack_titles import stack_title, stack_verb
from redzone.wording import amount, counted, in_tests

_FIRST_STACKS = ("error", "allocated", "freed")


def finding_view(finding: Finding, link: str, table: StackTable) -> dict[str, Any]:
    names = dict.fromkeys((*_FIRST_STACKS, *finding.stacks))
    tabs = [_tab(finding, name, table) for name in names if name in finding.stacks]
    tabs += _block_tabs(finding.cycle[:MOST_NODES], table)
    lost = finding.leaked if len(finding.leaked) > 1 else ()
    tabs += [
        _side_tab(f"site_{number}", "Lost with it", site.allocated, table)
        for number, site in enumerate(lost[1:], 1)
    ]
    process = finding.process
    frames = (each for stack in finding.stacks.values() for each in without_start_up(stack.frames))
    view = {
        "link": link,
        "kind": finding.kind.value,
        "tone": "warning" if finding.lets_program_go_on and not finding.is_fatal else "error",
        "message": finding.message,
        "count": finding.count,
        "process": process and f"process {process.pid}: {shlex.join(process.command)}",
        "tests": finding.tests and in_tests(finding.tests),
        "late": finding.noticed_late and FOUND_LATE,
        "statementDiffers": _statement_differs(finding),
        "ring": list(map(vars, ring(finding))),
        "block": block_picture(finding),
        "memory": finding.memory and memory_rows(finding.memory, finding.block),
        "lost": [
            _bar(site) | {"stack": f"site_{number}" if number else "allocated"}
            for number, site in enumerate(lost)
        ],
        "hints": hints_for(finding, frames),
        "rerun": finding.rerun,
        "suppression": finding.suppression,
    }
    return {key: value for key, value in view.items() if value} | {"tabs": tabs}


def _statement_differs(finding: Finding) -> bool:
    """In a report whose frames have no digests, this is all that tells one run's source."""
    if any(frame.source_digest for stack in finding.stacks.values() for frame in stack.frames):
        return False
    return bool(finding.statement_digest and finding.statement_digest != statement_of(finding))


def growth_view(
    title: str, hint: str | None, growth: Sequence[Growth], table: StackTable
) -> dict[str, Any]:
    sites = [
        _bar(each.site)
        | {
            "link": link,
            "keeping": keeping(each),
            "type": each.type and short_name(each.type),
            "chain": list(map(vars, chain(each))),
            "tabs": [
                _side_tab("allocated", "Allocated", each.site.allocated, table) | {"isMain": True},
                *_block_tabs(each.chain, table),
            ],
        }
        for each, link in zip(growth, site_links(growth), strict=True)
    ]
    blocks = sum(each.site.blocks for each in growth)
    size = sum(each.site.bytes for each in growth)
    total = f"{amount(blocks, size)} at {counted(len(sites), 'site')}" if sites else "nothing"
    return {"title": title, "hint": hint, "total": total, "sites": sites}


def _bar(site: Site) -> dict[str, Any]:
    return {
        "bytes": site.bytes,
        "amount": amount(site.blocks, site.bytes),
        "place": allocation_place(site.allocated),
    }


def _tab(finding: Finding, name: str, table: StackTable) -> dict[str, Any]:
    stack = finding.stacks[name]
    label = stack_verb(finding, name)
    if not stack.role:
        label = "Error" if name == "error" and not finding.noticed_late else label.capitalize()
    return {
        "name": name,
        "label": label,
        "title": stack_title(finding, name),
        "stack": table.add(stack),
        "isMain": True,
        # The line that noticed the damage is innocent.
        "isGuilty": not finding.noticed_late if name == "error" else finding.kind is Kind.LEAK,
    }


def _side_tab(name: str, label: str, stack: Stack, table: StackTable) -> dict[str, Any]:
    """One that is there only while a picture's part is selected."""
    title = f"allocated by {stack.call}" if stack.call else "allocated"
    return {"name": name, "label": label, "title": title, "stack": table.add(stack)}


def _block_tabs(blocks: Sequence[Held], table: StackTable) -> list[dict[str, Any]]:
    return [
        _side_tab(f"block_{number}", f"Block at {held.address:#x}", held.allocated, table)
        for number, held in enumerate(blocks, 1)
    ]
