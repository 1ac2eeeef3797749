# Changes of behaviour that are meant. `trueplumb refactor` passes these, and no others.
format: 1
accepted:
- function: shipping
  why: An order of exactly 50.00 pays for delivery.
  call: shipping(5000)
  was: returns 0
  now: returns 495
  edit: 3570bdbfb9b14554
  probe:
  - see(m.shipping, 5000)
