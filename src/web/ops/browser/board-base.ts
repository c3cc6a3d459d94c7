// Bull Board's router reads the text of <base href>, and needs a whole path there. Only the browser knows that path.
document.querySelector("base")?.setAttribute("href", new URL(document.baseURI).pathname);
