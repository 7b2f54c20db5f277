// A workspace's pages, as one of its members sees and works them.
import { randomUUID } from "node:crypto";
import { readFile } from "node:fs/promises";

import { type Locator, type Page, expect } from "@playwright/test";

import type { Ide } from "./ide.ts";

export class Member {
  readonly ide: Ide;
  readonly page: Page;
  readonly name: string;

  constructor(ide: Ide, name: string) {
    this.ide = ide;
    this.page = ide.page;
    this.name = `${name}-${randomUUID().slice(0, 8)}`;
  }

  region(name: string): Locator {
    return this.page.getByRole("region", { name, exact: true });
  }

  link(name: string): Locator {
    return this.page.getByRole("main").getByRole("link", { name, exact: true });
  }

  /** The row of a region's table that is about `name`. */
  row(region: string, name: string): Locator {
    const header = this.page.getByRole("rowheader").getByText(name, { exact: true });
    return this.region(region).getByRole("row").filter({ has: header });
  }

  /** Follows one of the header's links. */
  async go(name: string): Promise<void> {
    await this.page.getByRole("navigation", { name: "Pages" }).getByRole("link", { name }).click();
  }

  /** Opens a form with that button, fills it in by label, submits it and waits for it to go. */
  async form(button: string, action: string, entries: Record<string, string> = {}): Promise<void> {
    await this.ide.button(button).last().click();
    const dialog = this.page.getByRole("dialog");
    await this.fill(dialog, entries);
    await this.ide.answer(action);
    // A form may have a project to build, and its kernel too.
    const working = dialog.filter({ hasNot: this.page.getByRole("alert") });
    await expect(working).toHaveCount(0, { timeout: 240_000 });
    expect(await dialog.getByRole("alert").allInnerTexts()).toEqual([]);
  }

  async fill(within: Locator, entries: Record<string, string>): Promise<void> {
    for (const [label, text] of Object.entries(entries)) {
      const field = within.getByLabel(label, { exact: true });
      const isList = await field.evaluate((element) => element.tagName === "SELECT");
      await (isList ? field.selectOption({ label: text }) : field.fill(text));
    }
  }

  async signUp(): Promise<void> {
    const credentials = { "Name or e-mail address": this.name, Password: randomUUID() };
    await this.form("Sign up", "Sign up", credentials);
  }

  async openSwitcher(): Promise<Locator> {
    await this.page.getByRole("button", { name: /^Workspace: / }).click();
    return this.page.getByRole("group", { name: "Workspaces" });
  }

  /** Signs up and makes an organisation, whose settings are then shown. */
  async found(organisation: string): Promise<void> {
    await this.page.goto("/");
    await this.signUp();
    await this.openSwitcher();
    await this.form("New organisation", "Create", { Name: organisation });
    await expect(this.page.getByRole("heading", { level: 1 })).toHaveText(organisation);
  }

  /** Gives the link of a new invitation. */
  async invite(guest: Member, role: string): Promise<string> {
    await this.go("Settings");
    await this.form("Invite", "Make a link", { For: guest.name, Role: role });
    return this.region("Invitations").getByRole("code").innerText();
  }

  async join(link: string): Promise<void> {
    await this.page.goto(link);
    await this.signUp();
    await this.ide.button("Join").click();
    await expect(this.region("Projects")).toBeVisible();
  }

  async startProject(template: string): Promise<void> {
    await this.go("Projects");
    const title = new RegExp(`^${template}`);
    await this.region("Templates").getByRole("button", { name: title }).click();
    await this.ide.ready();
  }

  /** From the IDE, whose header has no other way to the workspace's pages. */
  async leaveProject(): Promise<void> {
    await this.page.getByRole("link", { name: "Tussock" }).click();
  }

  async openBoard(name: string): Promise<void> {
    await this.go("Fleet");
    await this.region("Boards").getByRole("link", { name, exact: true }).click();
    await expect(this.page.getByRole("heading", { level: 1 })).toContainText(name);
  }

  /** Presses a button that asks nothing, and waits until the server has done it. */
  async command(name: string): Promise<void> {
    const answer = this.page.waitForResponse((response) => response.request().method() === "POST");
    await this.ide.button(name).click();
    expect((await answer).ok()).toBe(true);
  }

  async download(link: string): Promise<string> {
    const download = this.page.waitForEvent("download");
    await this.link(link).click();
    return readFile(await (await download).path(), "utf8");
  }
}
