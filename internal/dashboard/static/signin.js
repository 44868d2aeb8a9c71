// Hands the browser the dashboard's password, and goes on to the same address without the token.

// Only XMLHttpRequest can put a password where the browser keeps those of HTTP authentication. The request
// blocks, so that this page never finishes loading and leaves no entry in the tab's history.
const request = new XMLHttpRequest();
request.open("GET", "/sign-in", false, "ldfpg", document.body.dataset.password);
request.send();

const address = new URL(location.href);
address.searchParams.delete("token");
location.replace(address);
