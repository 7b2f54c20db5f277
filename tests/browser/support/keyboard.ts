// Finds what a view offers only to a pointer.
import type { Page } from "@playwright/test";

/** Yew listens at the root, and gives this property to each element that has a handler. */
export const LISTENER_MARK = "__yew_listener_id";

/** It runs in the page, in one go, and moves no focus, so that the page cannot notice. */
function findFaults(listenerMark: string): string[] {
  const CONTROLS = "a[href], button, input, select, textarea, summary";
  const ROLES =
    /^(button|link|tab|option|menuitem\w*|treeitem|checkbox|radio|switch|slider|combobox)$/;
  const CURSORS = /^(pointer|grab|move|\w+-resize)$/;
  // Each is one stop for Tab, and is walked with the arrow keys.
  const COMPOSITES = "[role=tablist], [role=listbox], [role=menu], [role=tree], .files ul";
  const AS_IF_FOCUSED = "data-as-if-focused";

  const faults: string[] = [];
  const report = (fault: string, element: Element) =>
    faults.push(`${fault}: ${element.outerHTML.slice(0, 200)}`);
  const isShown = (element: Element) => element.checkVisibility({ visibilityProperty: true });
  const within = (scope: Element) => [...scope.querySelectorAll<HTMLElement>("*")].filter(isShown);

  // Behind a modal dialog everything is inert, so Tab stays inside even if the focused button has gone.
  const dialogs = [...document.querySelectorAll("dialog[open], [aria-modal=true]")].filter(isShown);
  for (const dialog of dialogs) {
    if (!dialog.matches(":modal")) report("the focus can leave", dialog);
  }

  const shown = dialogs.length > 0 ? dialogs.flatMap(within) : within(document.body);
  // A control that is disabled is a stop as soon as it does anything.
  const stops = shown.filter((it) => it.matches(`${CONTROLS}, [tabindex]`) && it.tabIndex >= 0);
  const hasStop = (scope: Element) => stops.some((stop) => scope.contains(stop));
  const isReached = (element: HTMLElement) => {
    const control = element instanceof HTMLLabelElement ? element.control : element;
    if (control !== null && stops.includes(control)) return true;
    const composite = element.closest(COMPOSITES);
    if (composite === null) return false;
    const drives = (stop: Element) => stop.getAttribute("aria-controls") === composite.id;
    return hasStop(composite) || stops.some(drives);
  };
  // Monaco has keys of its own for what it draws.
  const isOurs = (element: Element) =>
    element.closest(".monaco-editor, .monaco-diff-editor") === null;
  for (const element of shown.filter(isOurs)) {
    if (element.tabIndex > 0) report("it jumps the order of Tab", element);
    const { cursor } = getComputedStyle(element);
    const invites =
      element.matches(CONTROLS) ||
      ROLES.test(element.role ?? "") ||
      (CURSORS.test(cursor) &&
        cursor !== getComputedStyle(element.parentElement ?? element).cursor);
    // The mark does not say which event, and a form or a list listens on behalf of its controls.
    const listens = listenerMark in element && element.hasChildNodes() && !hasStop(element);
    if ((invites || listens) && !isReached(element)) report("no key reaches", element);
  }

  // For a moment, the rules for what has the focus apply to every stop.
  const FOCUS = /:focus(-visible)?(?![\w-])/g;
  const flatten = (rules: CSSRuleList): CSSRule[] =>
    [...rules].flatMap((rule) => [
      rule,
      ...("cssRules" in rule ? flatten(rule.cssRules as CSSRuleList) : []),
    ]);
  const rules = [...document.styleSheets]
    .flatMap((sheet) => flatten(sheet.cssRules))
    .filter((rule) => rule instanceof CSSStyleRule)
    .map((rule) => ({ rule, selector: rule.selectorText }))
    .filter(({ selector }) => selector.search(FOCUS) >= 0);
  const ours = stops.filter(isOurs);
  const ring = (element: Element | null) => {
    if (element === null) return "";
    const { outline, outlineStyle, outlineWidth, outlineColor, opacity } =
      getComputedStyle(element);
    const isClear = opacity === "0" || /^rgba\(.*, 0\)$/.test(outlineColor);
    return isClear || outlineStyle === "none" || outlineWidth === "0px" ? "" : outline;
  };
  for (const { rule, selector } of rules) {
    rule.selectorText = selector.replace(FOCUS, `:is($&, [${AS_IF_FOCUSED}])`);
  }
  for (const stop of ours) stop.setAttribute(AS_IF_FOCUSED, "");
  const unmarked = ours.filter((stop) => !ring(stop) && !ring(stop.closest("label")));
  for (const stop of ours) stop.removeAttribute(AS_IF_FOCUSED);
  for (const { rule, selector } of rules) rule.selectorText = selector;
  for (const stop of unmarked) report("no ring shows its focus", stop);
  return faults;
}

/** Each as what is wrong, a colon, and the element. */
export function keyboardFaults(page: Page): Promise<string[]> {
  return page.evaluate(findFaults, LISTENER_MARK);
}
