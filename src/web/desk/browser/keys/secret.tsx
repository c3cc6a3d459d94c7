import { useLayoutEffect, useState } from "preact/hooks";
import type { KeyWithSecret } from "../../../../client/index.ts";
import { useSession } from "../state/session.ts";
import { Card } from "../ui/card.tsx";
import { Copyable } from "../ui/copyable.tsx";
import { Notice } from "../ui/notice.tsx";

/** What the name of a form that makes a key starts with. */
export const NEW_KEY = "new key";

/** Shows a new key's secret, on whichever screen its answer finds the desk. The secret is never stored. */
export function NewSecret() {
  const { decisions } = useSession();
  const [keys, setKeys] = useState<KeyWithSecret[]>([]);
  useLayoutEffect(
    () =>
      decisions.done.listen((done) => {
        if (done?.form.startsWith(NEW_KEY)) setKeys((keys) => [...keys, done.answer as KeyWithSecret]);
      }),
    [decisions],
  );

  return (
    <>
      {keys.map(({ id, label, secret }) => (
        <Card key={id} title={`New key: ${label}`} onClose={() => setKeys(keys.filter((key) => key.id !== id))}>
          {secret ? (
            <>
              <p>Copy its secret now. It is shown this once, and cannot be had again.</p>
              <Copyable label="Secret" text={secret} />
            </>
          ) : (
            <Notice tone="doubtful" title="The key was made, but its secret was lost on the way.">
              A secret is sent only once. Revoke this key, and create another.
            </Notice>
          )}
        </Card>
      ))}
    </>
  );
}
