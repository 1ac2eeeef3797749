given: "[Anke|Bernd|Clara|Dirk|Elif|Frank|Greta|Hannes|Ilka|Jonas|Katrin|Lukas|Mira|Nils]"
company: "{firm} [GmbH|Logistik|Druck|Handel|Werkstätten]"
month: "[Januar|Februar|März|April|Mai|Juni|Juli|August|September|Oktober|November|Dezember]"
heading: "[Ticket|Anfrage|Vorgang] {reference}[| (Webformular)| (E-Mail)| (App)]"
plan_line: "[Tarif|Aktueller Tarif]: {plan}"
badge_line: "[Stimmungssymbol|Gewähltes Stimmungssymbol]: {badge}"
greeting: "[Guten Tag!|Hallo!|Guten Morgen!|Hallo zusammen!|Liebes Support-Team!|]"
signature: |
  [Mit freundlichen Grüßen|Viele Grüße|Gruß]¶{person}[|¶{company}]
  {person}¶[Büroleitung|Einkauf|Verwaltung|Geschäftsführung], {company}
  {given}
product: "{TERM}"
order: "<10000-99999>"
body: |
  {background} {issue} {deadline} {mood}
  {issue} {detail}¶¶{mood} {deadline}
  {background} {issue}¶¶{detail} {deadline} {mood}
  {issue} {deadline} {mood} {detail}
  {issue}¶¶{deadline} {mood}
background: |
  Wir sind seit [<2-9> Jahren|{month}] Kunde bei Ihnen.
  Ich kümmere mich um die Ausstattung [einer kleinen Praxis|unseres Lagers|einer Sprachschule|mehrerer Bäckereien].
  [Meine Kollegin|Unser Chef] hat mich gebeten, [Ihnen zu schreiben|mich bei Ihnen zu melden].
  [Auf Ihren Hilfeseiten|In Ihrem Forum] habe ich nichts Passendes gefunden.
detail: |
  Sie erreichen mich [unter dieser Adresse|vormittags telefonisch|über die Zentrale].
  Weitere [Angaben|Unterlagen] kann ich nachreichen.
  Unsere Kundennummer lautet <100000-999999>.
  Eine schriftliche Antwort ist mir lieber als ein Anruf.
issue.billing: |
  Der Beitrag für {month} wurde [zweimal|dreimal] von [meiner|unserer] Karte abgebucht. Bitte erstatten Sie den zu viel gezahlten Betrag.
  Die Rechnung <1000-9999> lautet auf <210-900> Euro, vereinbart waren aber <90-199> Euro.
  Die im {month} zugesagte Erstattung ist [noch immer nicht|nie] bei uns eingegangen.
  [Unsere Buchhaltung braucht|Ich brauche] die Rechnung für {month} noch einmal, und zwar mit [unserer Steuernummer|dem richtigen Firmennamen].
  Auf unserer letzten Rechnung fehlt der vereinbarte Rabatt von <5-30> Prozent.
issue.shipping: |
  Das Paket zur Bestellung {order} hat sich seit <4-15> Tagen nicht bewegt. [Wo ist es?|Können Sie nachforschen?]
  Die Bestellung {order} gilt als zugestellt, [bei uns ist aber nichts angekommen|am Empfang liegt aber nichts].
  [Der Drucker|Der Scanner|Das Lesegerät] wurde beim Transport beschädigt und kam [in einem zerdrückten Karton|völlig durchnässt] an.
  Können Sie das Paket zur Bestellung {order} an [unser neues Büro|unser Lager] umleiten?
  Der Kurier hat nur einen von <2-6> Kartons gebracht. Wo ist der Rest?
issue.account: |
  Ich habe mein Passwort vergessen und komme nicht mehr an das [hinterlegte|alte] Postfach.
  Mein Profil wurde nach <3-6> falschen Passworteingaben gesperrt. [Bitte entsperren Sie es.|Wie komme ich wieder hinein?]
  Ich habe das Handy mit meinen Anmeldecodes [verloren|ausgetauscht] und kann mich nicht mehr anmelden.
  Bitte ändern Sie [die E-Mail-Adresse|den Nachnamen|die Telefonnummer] in meinem Profil.
  Unser Administrator hat die Firma verlassen. Bitte übertragen Sie die Adminrechte auf [mich|meine Kollegin].
issue.technical: |
  {product} stürzt jedes Mal ab, wenn ich [einen Bericht exportiere|den Kalender öffne|ein Foto anhänge].
  Seit dem letzten Update zeigt [die Übersicht|die Suche|die Bestandsliste] nur noch den Fehler <500-504>.
  [Uploads|Importe] bleiben bei <40-99> Prozent stehen und brechen dann mit einer Fehlermeldung ab.
  Die App synchronisiert nicht mehr, [Änderungen|neue Einträge] erscheinen auf keinem anderen Gerät.
  In {product} steckt offenbar ein Fehler: In jedem Export [sind Zeilen doppelt|fehlen die Umlaute].
issue.cancellation: |
  Hiermit [kündige ich mein|kündigen wir unser] Abonnement zum [Ende der Laufzeit|nächstmöglichen Termin].
  Bitte verlängern Sie unseren Vertrag im {month} nicht, wir [wechseln den Anbieter|nutzen den Dienst nicht mehr].
  Wir [geben das Geschäft auf|schließen den Standort] und möchten den Vertrag deshalb beenden.
  Bei uns nutzt niemand mehr {product}. Wie kann ich das Abo endgültig kündigen?
issue.sales: |
  Können Sie uns ein Angebot über <15-400> [weitere|zusätzliche] Lizenzen schicken?
  Wir überlegen, auch {product} zu kaufen, und hätten gern eine Vorführung.
  Gibt es Staffelpreise, wenn wir <20-200> [Scanner|Drucker|Lesegeräte] kaufen?
  Was würde das Modul für [Auswertungen|Dienstpläne|die Lagerverwaltung] kosten? Ich brauche ein Angebot für unsere Planung.
deadline.0: |
  Eine Frist gibt es von [meiner|unserer] Seite nicht.
  [Es eilt nicht|Das hat keine Eile][|, Hauptsache, es wird erledigt].
  Antworten Sie, wann es Ihnen passt.
deadline.1: |
  Ich brauche [eine Antwort|eine Rückmeldung] innerhalb von <3-6> Tagen.
  Bitte melden Sie sich [in den nächsten <3-5> Tagen|innerhalb einer Woche].
  Es muss nicht sofort sein, aber in spätestens <3-6> Tagen brauche ich Bescheid.
deadline.2: |
  Ich brauche noch heute [eine Antwort|eine Rückmeldung].
  Das kann nicht bis morgen warten.
  Bitte melden Sie sich [innerhalb der nächsten zwei Stunden|heute vor Feierabend].
angry: |
  Ich bin [stinksauer|wirklich wütend] auf [Ihre Firma|Ihren Laden][.|!]
  Ihr Service ist [eine Frechheit|eine Zumutung|ein Witz][.|!]
  Ich habe es satt, [Ihnen ständig hinterherzulaufen|immer nur vertröstet zu werden][.|!]
  Mir reicht es mit Ihnen, meine Geduld ist am Ende!
calm: |
  [Vielen Dank|Danke] [im Voraus|für Ihre Hilfe|für Ihre Mühe].
  Ich wünsche Ihnen [einen schönen Tag|eine gute Woche].
  Ihr Team war bisher immer sehr hilfsbereit.
  [|Entschuldigen Sie die Umstände.]
aside: |
  PS: [Im {month}|Letztes Jahr] hatte ich Ihnen wegen {matter} geschrieben. Das ist [längst|inzwischen] erledigt.
  Übrigens: Unsere alte Anfrage wegen {matter} ist erledigt und hat hiermit nichts zu tun.
matter.billing: "[einer doppelten Abbuchung|einer falschen Rechnung]"
matter.shipping: "[eines verlorenen Pakets|einer verspäteten Lieferung]"
matter.account: "[eines vergessenen Passworts|eines gesperrten Profils]"
matter.technical: "[eines Absturzes|eines Fehlers im Export]"
matter.cancellation: "der Kündigung eines [anderen Vertrags|zweiten Abos]"
matter.sales: "[eines Angebots|einer Vorführung]"
matter.product: "[des Produkts|der Einrichtung von] {item}"
enquiry: |
  {background} {topic} {wish}
  {topic} {wish} {detail}
  {background} {topic}¶¶{wish} {detail}
topic: |
  Ich habe [ein paar|zwei] Fragen zu {item}, die [das Handbuch|die Website] nicht beantwortet.
  Wir nutzen {item} [seit Kurzem|schon länger] und möchten die Einrichtung einmal durchgehen.
  Es geht um {item}, das bei uns [am Empfang|in der Nachtschicht|in der zweiten Filiale] im Einsatz ist.
  Wer ist bei Ihnen für {item} zuständig? Unser bisheriger Kontakt ist nicht mehr da.
wish: |
  Könnte [mich jemand aus dem zuständigen Team anrufen|sich jemand bei mir melden]?
  Bitte leiten Sie meine Nachricht an [die richtige Stelle|das passende Team] weiter.
  [Eine Viertelstunde|Ein kurzes Gespräch] sollte genügen.
