import { z } from "@hono/zod-openapi";
import { AlarmSchema } from "../ops/alarms/alarm.ts";
import type { Monitor } from "../ops/alarms/monitor.ts";
import type { Api } from "./http/api.ts";
import { respond } from "./http/respond.ts";

export function alarmRoutes(api: Api, { monitor }: { monitor: Monitor }): void {
  api.route(
    {
      name: "listAlarms",
      tag: "Ops",
      summary: "List the alarms that are raised",
      description: "Causes come before their effects. It answers while the stores are down.",
      method: "get",
      path: "/v1/alarms",
      roles: ["desk", "ops"],
      answers: { 200: z.object({ data: z.array(AlarmSchema) }) },
    },
    () => respond(200, JSON.stringify({ data: monitor.alarms })),
  );
}
