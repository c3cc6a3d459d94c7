import { render } from "preact";
import { App } from "./shell/app.tsx";
import { guardClicks } from "./ui/click-guard.ts";

// A page that the browser kept for its Back button would come back with old figures, and perhaps with a key.
addEventListener("pageshow", ({ persisted }) => persisted && location.reload());

document.getElementById("loading")?.remove();
guardClicks();
render(<App />, document.body.appendChild(document.createElement("div")));
