// The check that every view gets in `expectAccessible` finds what it is meant to.
import { expect, test } from "./support/fixtures.ts";
import { LISTENER_MARK, keyboardFaults } from "./support/keyboard.ts";

const RING = "<style>:focus-visible { outline: 2px solid }</style>";

test("the keyboard check finds each kind of fault, and leaves the focus alone", async ({
  page,
}) => {
  const faults = async () => (await keyboardFaults(page)).map((fault) => fault.split(":")[0]);
  for (const [html, fault] of [
    [`<p style="cursor: pointer">Open <b>it</b></p>`, "no key reaches"],
    [`<span role="button">Open</span>`, "no key reaches"],
    [`<div role="tablist"><button tabindex="-1">One</button></div>`, "no key reaches"],
    [`<button tabindex="1">Open</button>`, "it jumps the order of Tab"],
    [`<dialog open><button>Close</button></dialog>`, "the focus can leave"],
    [`<style>a:focus { outline: none }</style><a href="#top">Top</a>`, "no ring shows its focus"],
  ] as const) {
    await page.setContent(RING + html);
    expect(await faults(), html).toEqual([fault]);
  }

  await page.setContent(`${RING}<p>Open</p><input><button>Save</button>`);
  await page.getByRole("textbox").focus();
  const before = await page.content();
  expect(await faults()).toEqual([]);
  await expect(page.getByRole("textbox")).toBeFocused();
  expect(await page.content()).toBe(before);
  await page.getByText("Open").evaluate((it, mark) => Reflect.set(it, mark, 1), LISTENER_MARK);
  expect(await faults()).toEqual(["no key reaches"]);

  // Another version of Yew could use another mark.
  await page.goto("/");
  await page.waitForFunction(
    (mark) => [...document.querySelectorAll("button")].some((button) => mark in button),
    LISTENER_MARK,
  );
});
