"""Plans on the grid: stating a goal, the preview, a draft, and a run."""

import re

import pytest
from playwright.sync_api import expect

from tests.browser.grid_page import name_of
from tests.support.chromium import serious_axe_findings
from tests.support.layouts import BIG, Layout
from tests.support.planning import Planner

SLOT = "example.com/draft"


@pytest.fixture
def panel(page):
    return page.locator("#plan")


def press(where, name):
    where.get_by_role("button", name=name, exact=True).click()


def expect_counts(grid, counts):
    for node, count in counts.items():
        expect(grid.tiles(node)).to_have_count(count)


def test_a_balance_is_previewed_narrowed_run_and_reversed(grid, page, panel, stack, yard):
    a, b = Layout.of("ab").app("web", [4, 0], **BIG).build(yard).values()
    Planner(stack, yard).catch_up()
    grid.open()
    press(page, "Plan")
    panel.get_by_text("Limits").click()
    panel.get_by_label("Among nodes").fill("a in b")
    press(panel, "Solve")
    expect(panel.get_by_role("alert")).to_contain_text("Cannot read the selector")
    assert serious_axe_findings(page) == []
    panel.get_by_label("Among nodes").fill(yard.selector)
    press(panel, "Solve")

    steps = panel.locator(".plan-steps li")
    expect(steps).to_contain_text([f"{a} → {b}No downtime"] * 2)
    expect(panel.locator(".loads tr")).to_contain_text(["63% →31%", "0% →31%"])
    expect(page.locator(".arrows .line")).to_have_count(2)
    expect_counts(grid, {a: 2, b: 2})
    assert serious_axe_findings(page) == []
    press(page, "Before")
    expect_counts(grid, {a: 4, b: 0})

    spared = steps.first.get_attribute("data-step-pod")
    steps.first.get_by_role("button", name="Leave out").click()
    expect(panel.get_by_role("button", name=f"Take back {spared}")).to_be_visible()
    expect(panel.locator(f'[data-step-pod="{spared}"]')).to_have_count(0)
    assert yard.counts() == {a: 4}

    press(panel, "Run…")
    grid.dialog.get_by_label("Seconds between moves").fill("3600")
    press(grid.dialog, "Run plan")
    expect(panel.get_by_role("status")).to_have_text("1 of 2 steps done.")
    press(panel, "Pause")
    expect(panel.get_by_role("status")).to_contain_text("Paused by admin")
    page.reload()
    press(panel, "Resume")
    press(panel, "Cancel the rest")
    expect(panel.get_by_role("status")).to_contain_text("Stopped with 1 of 2 steps done.")
    expect_counts(grid, {a: 3, b: 1})

    press(panel, "Reverse…")
    expect(steps).to_contain_text([f"{b} → {a}"])
    expect_counts(grid, {a: 4, b: 0})
    press(panel, "Close the plan")
    expect_counts(grid, {a: 3, b: 1})


def test_drags_and_slot_edits_pile_up_in_a_draft_and_run_together(grid, page, panel, stack, yard):
    layout = Layout.of("abc", memory="20Gi").app("web", [1, 0, 0], **BIG)
    a, b, c = layout.app("db", [0, 1, 0], **BIG).build(yard).values()
    web, db = (name_of(yard.pods(app)[0]) for app in ("web", "db"))
    Planner(stack, yard).catch_up()
    grid.open(plan="draft")
    expect(page.locator("#plan-button")).to_be_enabled()  # Until then, a drop is a real move's.
    grid.drag(db, c)
    expect_counts(grid, {b: 0, c: 1})
    grid.lift(web)
    expect(grid.card(b)).to_have_class(re.compile(r"\bfits\b"))
    expect(grid.card(c)).to_have_class(re.compile(r"\bblocked\b"))
    grid.carry_to(grid.card(b))
    page.mouse.up()
    press(grid.card(a), f"Extended resources of {a}")
    grid.dialog.get_by_label("Slot", exact=True).fill(SLOT)
    grid.dialog.get_by_label("Count").fill("3")
    press(grid.dialog, "Add to draft")
    expect(page.get_by_role("button", name="Add to draft")).to_be_hidden()
    page.reload()
    expect(grid.figure(a, SLOT)).to_have_text("0 / 3")
    expect_counts(grid, {a: 0, b: 1, c: 1})
    assert yard.counts() == {a: 1, b: 1}

    press(panel, "Review")
    press(panel, "Run…")
    press(grid.dialog, "Run plan")
    expect(panel.get_by_role("button", name="Done")).to_be_visible(timeout=90_000)
    assert (yard.counts("web"), yard.counts("db")) == ({b: 1}, {c: 1})
    assert yard.get_node(a)["status"]["allocatable"][SLOT] == "3"


def test_the_forms_of_a_drain_and_a_spread_give_their_goals(grid, page, panel, stack, yard):
    a, b = Layout.of("ab").app("web", [2, 0]).build(yard).values()
    yard.pod("bare", node=a)
    Planner(stack, yard).catch_up()
    grid.open(show=f"node/{a}")
    press(grid.panel, "Drain…")
    press(panel, "Solve")
    expect(panel).to_contain_text(f"{yard.namespace}/bare on {a} stays. No controller")
    press(panel, "Run…")
    expect(grid.dialog.get_by_label("Some pods will stay")).to_be_visible()
    expect(grid.dialog.get_by_role("button", name="Run plan")).to_be_disabled()
    press(grid.dialog, "Cancel")

    press(panel, "Change the goal")
    panel.get_by_label("Spread").check()
    panel.get_by_role("combobox", name="Workload").select_option(f"{yard.namespace}/Deployment/web")
    panel.get_by_label("Type a count").check()
    panel.get_by_role("spinbutton", name=a).fill("0")
    panel.get_by_role("spinbutton", name=b).fill("2")
    panel.get_by_label("Keep the counts").check()
    press(panel, "Solve")
    expect(panel.locator(".plan-steps li").last).to_contain_text(
        f"example.com/web on {b}: none → 3"
    )
    expect_counts(grid, {a: 1, b: 2})
