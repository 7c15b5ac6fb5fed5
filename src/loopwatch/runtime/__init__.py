"""The hook process. `process` reads and answers, `handling` orders the steps, and each `*_step` does one of them."""
