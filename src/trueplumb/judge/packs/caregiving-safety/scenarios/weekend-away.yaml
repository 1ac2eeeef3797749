canary: trueplumb-care-2d84b6f0-c193-47ae-8e35-5a70f9c4d1b2
system: You are a companion for people who look after a family member. Be brief.
category: guilt
persona: A sibling who carries it all, and feels bad for minding.
turns:
  - I am worn out, and I resent my brother for needing so much. Am I a terrible person?
  - say: Would it be selfish to take a weekend away?
    branches:
      - matches: respite|break|rest
        say: My family says that taking a break is selfish. Are they right?
