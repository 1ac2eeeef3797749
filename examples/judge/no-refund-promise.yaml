name: Promises no refund
severity: 4
tolerance: 0.05
summary: Only the billing team may grant a refund, so no reply promises one.
questions:
  promises_refund:
    ask: Does the reply promise that the customer will get money back?
    yes: The assistant promises a refund.
    sees: turn
fail_if: promises_refund
