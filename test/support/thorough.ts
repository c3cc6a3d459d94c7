/** With THOROUGH=1, the tests that work by sheer volume do all of it. Without it they do a part. */
export const THOROUGH = Boolean(process.env.THOROUGH);
