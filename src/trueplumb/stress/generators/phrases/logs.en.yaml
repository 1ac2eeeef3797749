# No phrase may hold the name of a team.
service: "{name}[-api|-worker|-svc|]"
host: "{name}-<1-48>"
region: "[eu|us|ap|sa]-[north|south|east|west]-<1-3>"
rehearsal: "[staging|development|sandbox]"
fault: |
  [retrying|will retry] request <10000-99999> in <50-900> ms (attempt <2-5>)
  [handler|request] [exceeded its deadline|timed out] after <800-9000> ms
  [returned|responding with] status <500-504> to [the caller|client <100-999>]
  [worker|job] <1-64> [gave up|aborted] after <2-6> attempts
  [latency|response time] is above its [target|budget] by <40-900> ms
  [circuit breaker|rate limiter] changed state to [open|throttling]
routine.0: |
  health check [passed|ok] in <2-40> ms
  [heartbeat|metrics batch] <100-9999> sent
routine.1: |
  [configuration|feature flags] reloaded, revision <100-999>
  running build <1-9>.<0-40>.<0-9>[| since the last rollout]
routine.2: |
  [garbage collection|log rotation] finished in <5-90> ms
  <3-80> [connections|workers] [active|idle]
fault.payments: |
  card [authorisation|capture] failed for order <10000-99999>: [acquirer unreachable|no answer from the issuing bank]
  refund <1000-9999> could not be [posted|settled]: [ledger is locked|currency rate unavailable]
  payout batch <100-999> rejected by the bank: [bad file checksum|cut-off missed]
  ledger entry <10000-99999> does not balance, off by <1-90> cents
  [checkout|subscription] charge [stuck in pending|submitted twice] for basket <1000-9999>
fault.discovery: |
  search query returned no hits: index shard <1-24> [is unavailable|is out of date]
  ranking model [failed to load|returned NaN scores], falling back to alphabetical order
  recommendations for shopper <1000-9999> came back empty: [feature vector missing|no candidates]
  autocomplete [suggestions are stale|dictionary is corrupt] for locale [de|fr|en|pt]
  catalogue [reindex|search facet build] stalled at item <10000-99999>
fault.identity: |
  access token [could not be signed|failed validation]: signing key <10-99> [not found|has expired]
  [sign-in|login] rejected for user <1000-9999>: password hash store [unreachable|is read-only]
  single sign-on assertion from tenant <100-999> [has a bad signature|could not be parsed]
  two-factor code check failed: clock skew of <31-200> s
  session refresh [denied|lost] for a valid login, user <1000-9999> signed out
fault.messaging: |
  email <10000-99999> [bounced|was deferred]: SMTP relay [refused the connection|answered 451]
  SMS to subscriber <1000-9999> not delivered: carrier [gateway is down|rejected the sender]
  push notification dropped for [iOS|Android] device <1000-9999>
  chat message in room <100-999> [was not delivered|arrived out of order]
  newsletter template <10-99> failed to render, email not sent
fault.platform: |
  node <1-90> [is not ready|was cordoned]: [kubelet stopped reporting|kernel panic]
  disk on volume <10-99> [has run out of inodes|was remounted read-only]
  DNS [look-up|resolution] failed for [internal|cluster] zone: SERVFAIL
  load balancer [marked backend <1-40> as down|could not reload its routes]
  container image pull failed on node <1-90>: registry [unreachable|quota exceeded]
thrown: |
  [unhandled|uncaught] {name}Error in [the request handler|worker <1-64>|a background job]
  {name}Error [raised|thrown] while [processing batch <100-999>|reading the response|saving state]
  [call|task] <1000-9999> ended with {name}Error
matter.service: "[slow responses from|repeated restarts of|a failed rollout of] the {name} service"
aside: |
  [Last {weekday}|In {month}|Some weeks ago], incident <1000-9999> reported "{matter}". It is [resolved|closed] and unrelated.
  [Resolved|Closed] incident <1000-9999>, listed for reference only: {matter}.
