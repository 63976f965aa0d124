// Builds an element. Strings become text nodes, so no label or text is ever read as markup.
export function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}

export const byId = (id) => document.getElementById(id);

// Paths are relative, as the server may be mounted below a prefix. A browser refuses to fetch an
// address that holds a password, so the page's own is not the base.
export function call(path, body) {
  const post = { method: "POST", headers: { "Content-Type": "application/json" }, body };
  return fetch(new URL(path, location.origin + location.pathname), body === undefined ? {} : post);
}

export async function answer(path, body) {
  const reply = await call(path, body && JSON.stringify(body)).catch(() => {
    throw new Error("The server did not answer.");
  });
  const content = await reply.json().catch(() => ({}));
  if (!reply.ok) throw new Error(content.detail ?? `The server answered ${reply.status}.`);
  return content;
}
