// npm cannot pass a SIGKILL on. Without this, killing `npm start` would leave firmquote holding its port and its data.
const npm = process.ppid;
const watch = setInterval(() => {
  if (process.ppid === npm) return;
  clearInterval(watch);
  process.kill(process.pid, "SIGTERM");
}, 200).unref();
