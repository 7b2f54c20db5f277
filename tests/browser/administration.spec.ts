// A closed service, whose administrator makes the accounts.
import { expectAccessible } from "./support/access.ts";
import { expect, test } from "./support/fixtures.ts";
import { Server } from "./support/server.ts";

test("an administrator makes an account, resets its password, limits it and disables it", async ({
  ide,
  page,
  colleague,
}) => {
  const server = await Server.create("bubblewrap");
  try {
    await server.start({ TUSSOCK_SIGN_UP: "closed", TUSSOCK_ADMIN_PASSWORD: "the first password" });
    const name = "<b>ada</b>";
    const signIn = (who: typeof ide, account: string, password: string) =>
      who.answer("Sign in", { "Name or e-mail address": account, Password: password });
    const issued = page.getByRole("status").locator("code");
    const row = page.getByRole("row", { name });

    await page.goto(`${server.url}/administration`);
    await expect(page.getByText("This page is for the service's administrators")).toBeVisible();
    await expect(ide.button("Sign up")).toBeHidden();
    await ide.button("Sign in").click();
    await signIn(ide, "admin", "the first password");
    await ide.button("New account").click();
    await ide.answer("Create", { "Name or e-mail address": name });
    const first = await issued.innerText();

    await ide.button(`Reset password of ${name}`).click();
    await ide.answer("Reset");
    await expect(issued).not.toHaveText(first);
    await colleague.page.goto(server.url);
    await expect(colleague.page.getByText("You need no board.")).toBeVisible();
    const blink = colleague.page.getByRole("button", { name: /^Blink/ });
    await blink.click();
    await signIn(colleague, name, first);
    await expect(colleague.page.getByRole("alert")).toContainText("password is wrong");
    await signIn(colleague, name, await issued.innerText());
    await expect(colleague.page.getByRole("dialog")).toBeHidden();
    await expect(colleague.page.getByRole("link", { name: "Administration" })).toBeHidden();
    await blink.click();
    await colleague.ready();

    await ide.button(`Change ${name}`).click();
    await ide.answer("Change", { "Storage in MiB": "lots" });
    await expect(page.getByRole("alert")).toContainText("whole number");
    await ide.answer("Change", { "Storage in MiB": "0" });
    await expect(row).toContainText(/[1-9].* of 0 B/);
    await expectAccessible(page, "administration");
    await colleague.typeAtTop("// kept\n");
    await expect(colleague.page.getByText("used all of their 0 MiB")).toBeVisible();

    // What was typed meanwhile is saved with the next key.
    await ide.button(`Change ${name}`).click();
    await ide.answer("Change", { "Storage in MiB": "" });
    await expect(row).toContainText("of 1024 MiB");
    await colleague.page.keyboard.type(" ");
    await colleague.expectSaved();
    await expect(colleague.editor).toContainText("// kept");

    await ide.button(`Change ${name}`).click();
    await page.getByRole("dialog").getByLabel("Standing").selectOption("Disabled");
    await ide.answer("Change");
    await expect(row).toContainText("Disabled");
    await colleague.page.goto(server.url);
    await colleague.button("Sign in").click();
    await signIn(colleague, name, await issued.innerText());
    await expect(colleague.page.getByRole("alert")).toContainText("This account is disabled");
  } finally {
    await server.remove();
  }
});
