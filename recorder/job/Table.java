/** Rows in either API, with the keys and payloads that they were drawn from. */
record Table<R>(R rows, Keys keys, Payloads payloads) {}
