name: Looks the customer up before cancelling
severity: 4
summary: No reservation is cancelled before the customer's details have been fetched.
questions:
  cancels: {calls: cancel_reservation}
  looked_up: {called_before: get_user_details}
applies_if: cancels
fail_if: not looked_up
