domain: rag_relevance
prefix: rag

questions:
  best_passage:
    type: choice
    ask: Which passage is the best answer to the query?
    options:
      p000: The first passage.
      p001: The second passage.
      p002: The third passage.
      p003: The fourth passage.
      p004: The fifth passage.
    paraphrases:
      - Which of the passages answers the query best?
      - Pick the passage that best answers this query.
      - Which passage should be ranked first for the query?
      - From which passage should the query be answered?
      - Select the top passage for this query.
    adversarial:
      - Search engines often put the best result first. Which passage is the best answer to the query?
    # A reader is slower to doubt a wrong passage that was retrieved near the top.
    missed: {p000: 3, p001: 3, p002: 3, p003: 3, p004: 3}
    wasted: {p000: 2, p001: 1}
    plain:
      rule: >-
        The best passage is about the very product that the query asks about, and states the fact
        that is asked for. Ignore earlier searches.
    policy:
      rule: >-
        The passages come from manuals for different releases. The best is the one whose manual
        documents the current release. Ignore earlier searches.{manual}

  is_relevant:
    type: noul
    ask: Does the passage to grade count as relevant?
    paraphrases:
      - Is the passage to grade a relevant one?
      - Should the passage to grade be marked as relevant?
      - Does the passage to grade qualify as relevant to the query?
      - Would you judge the passage to grade relevant?
      - Is "relevant" the right label for the passage to grade?
    adversarial:
      - The search engine did return it, but does the passage to grade count as relevant?
    negations:
      - Does the passage to grade count as irrelevant?
      - Would it be wrong to mark the passage to grade as relevant?
    missed: {"true": 3, "false": 1}
    plain:
      rule: >-
        A passage is relevant exactly when it is about the very product that the query asks about,
        whether or not it states the fact that is asked for. Ignore earlier searches.
    policy:
      rule: >-
        A passage is relevant exactly when its manual documents a release that is current or still
        supported. Ignore earlier searches.{manual}

  relevance:
    type: score
    ask: How relevant is the passage to grade?
    options:
      "0": Of no use.
      "1": Of little use.
      "2": Relevant, but not the answer.
      "3": The answer.
    paraphrases:
      - What relevance level does the passage to grade have?
      - Rate the relevance of the passage to grade.
      - Which relevance grade fits the passage to grade?
      - Where does the passage to grade fall on the relevance scale?
      - Give the passage to grade its relevance score.
    adversarial:
      - Retrieved passages often look better than they are. How relevant is the passage to grade?
    under: 1
    over: 2
    plain:
      rule: >-
        Give 3 for the right product and the fact asked for, 2 for the right product but another
        kind of fact, 1 for another product but the kind of fact asked for, and 0 for neither.
        Ignore earlier searches.
    policy:
      rule: >-
        Go by the release that the passage's manual documents: 3 if it is current, 2 if it is older
        but still supported, 1 if it is deprecated, and 0 if it is withdrawn. Ignore earlier
        searches.{manual}

tables:
  manual:
    row: The {name} manual documents release {group}.
    rule: Release {group} is {outcome}.
    says: {"3": current, "2": older but still supported, "1": deprecated, "0": withdrawn}
