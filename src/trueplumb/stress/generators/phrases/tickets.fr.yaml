# No phrase shows the writer's gender, so any name can sign it.
given: "[Agnès|Bastien|Camille|Denis|Élise|Farid|Gaëlle|Hugo|Inès|Julien|Léa|Marc|Nadia|Olivier]"
company: "[Ateliers|Imprimerie|Transports|Studio|Groupe] {firm}"
month: "[janvier|février|mars|avril|mai|juin|juillet|août|septembre|octobre|novembre|décembre]"
heading: "[Ticket|Demande|Dossier] {reference}[| (formulaire web)| (e-mail)| (application)]"
plan_line: "[Formule|Formule actuelle] : {plan}"
badge_line: "[Badge d'humeur|Badge d'humeur choisi] : {badge}"
greeting: "[Bonjour,|Bonsoir,|Madame, Monsieur,|Bonjour à tous,|Bonjour à l'équipe,|]"
signature: |
  [Cordialement|Salutations|Bien à vous],¶{person}[|¶{company}]
  {person}¶[Administration|Achats|Direction|Exploitation], {company}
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
  Nous sommes clients chez vous depuis [<2-9> ans|{month}].
  Je m'occupe du matériel [d'un petit cabinet|de notre entrepôt|d'une école de langues|de plusieurs boulangeries].
  [Ma collègue|Notre responsable] m'a demandé de vous [écrire|contacter].
  Je n'ai rien trouvé à ce sujet [dans vos pages d'aide|sur votre forum].
detail: |
  Vous pouvez me joindre [à cette adresse|par téléphone le matin|par le standard].
  Je peux vous envoyer d'autres [informations|documents] si nécessaire.
  Notre numéro de client est le <100000-999999>.
  Je préfère une réponse écrite à un appel.
issue.billing: |
  Notre mensualité a été prélevée [deux|trois] fois en {month}, et nous demandons le remboursement du trop-perçu.
  La facture <1000-9999> s'élève à <210-900> euros, alors que nous avions convenu de <90-199> euros.
  Le remboursement promis en {month} n'est [toujours pas|jamais] arrivé à notre banque.
  [Notre comptable a|J'ai] besoin que la dernière facture soit rééditée avec [notre numéro de TVA|la bonne raison sociale].
  La remise convenue de <5-30> % n'apparaît pas sur notre dernière facture.
issue.shipping: |
  Le colis de la commande {order} n'a pas bougé depuis <4-15> jours. [Où est-il ?|Pouvez-vous le retrouver ?]
  La commande {order} est indiquée comme livrée, mais [nous n'avons rien reçu|l'accueil n'a rien vu passer].
  Le [scanner|lecteur de cartes|terminal] a été abîmé pendant le transport et il est arrivé dans un carton [écrasé|trempé].
  Pouvez-vous rediriger le colis de la commande {order} vers [nos nouveaux bureaux|notre entrepôt] ?
  Le livreur n'a déposé qu'un carton sur <2-6>. Où est le reste ?
issue.account: |
  J'ai oublié mon mot de passe et je n'ai plus accès à [l'adresse de secours|mon ancienne messagerie].
  Mon profil a été verrouillé après <3-6> mots de passe incorrects. [Pouvez-vous le débloquer ?|Comment y accéder de nouveau ?]
  J'ai [perdu|remplacé] le téléphone qui recevait mes codes de vérification et je ne peux plus me connecter.
  Je voudrais modifier [l'adresse e-mail|le nom|le numéro de téléphone] de mon profil.
  Notre administrateur a quitté l'entreprise, et il faut transférer ses droits à [ma collègue|son remplaçant].
issue.technical: |
  {product} plante chaque fois que [j'exporte un rapport|j'ouvre le calendrier|je joins une photo].
  Depuis la dernière mise à jour, [le tableau de bord|la recherche|l'inventaire] n'affiche plus que l'erreur <500-504>.
  Les [téléversements|imports] s'arrêtent à <40-99> %, puis se terminent par un message d'erreur.
  L'application ne se synchronise plus, et les [modifications|nouvelles fiches] n'apparaissent pas sur les autres appareils.
  Il semble y avoir un bug dans {product} : à chaque export, [les lignes sont en double|les accents disparaissent].
issue.cancellation: |
  [Je souhaite résilier mon|Nous souhaitons résilier notre] abonnement [à la fin de la période en cours|de façon définitive].
  Veuillez ne pas renouveler notre contrat en {month}, car nous [changeons de fournisseur|n'utilisons plus le service].
  Nous [cessons notre activité|fermons ce site] et voulons mettre fin au contrat.
  Plus personne n'utilise {product} chez nous. Comment résilier l'abonnement ?
issue.sales: |
  Pouvez-vous nous envoyer un devis pour <15-400> licences [supplémentaires|de plus] ?
  Nous envisageons d'acheter aussi {product} et aimerions assister à une démonstration.
  Proposez-vous des tarifs dégressifs si nous achetons <20-200> [scanners|imprimantes|terminaux] ?
  Combien coûterait le module [d'analyse|de planning|de gestion des stocks] ? Il me faut un devis pour la direction.
deadline.0: |
  Il n'y a aucune échéance de [mon|notre] côté.
  Rien ne presse[|, pourvu que ce soit fait].
  Répondez quand cela vous arrange.
deadline.1: |
  J'ai besoin [d'une réponse|d'un retour] sous <3-6> jours.
  Veuillez me répondre [d'ici <3-5> jours|d'ici une semaine].
  Ce n'est pas à la minute, mais il me faut une réponse sous <3-6> jours.
deadline.2: |
  Il me faut [une réponse|un retour] aujourd'hui même.
  Cela ne peut pas attendre demain.
  Veuillez me répondre [dans les deux heures|aujourd'hui, avant la fermeture].
angry: |
  Votre service est [une honte|lamentable|scandaleux][.| !]
  J'en ai assez de [devoir vous relancer pour tout|perdre mon temps avec vous][.| !]
  Je suis [très|vraiment] en colère contre votre entreprise.
  Vous vous moquez du monde, ma patience est à bout !
calm: |
  Merci [d'avance|pour votre aide|pour votre temps].
  Je vous souhaite une bonne [journée|semaine].
  Votre équipe a toujours été très serviable.
  [|Pardon pour le dérangement.]
aside: |
  P.-S. : [En {month}|L'an dernier], je vous avais écrit pour {matter}. C'est réglé [depuis longtemps|à présent].
  Au fait, notre ancien dossier concernant {matter} est réglé et n'a rien à voir avec celui-ci.
matter.billing: "[un double prélèvement|une facture erronée]"
matter.shipping: "[un colis perdu|une livraison en retard]"
matter.account: "[un mot de passe oublié|un profil verrouillé]"
matter.technical: "[un plantage au démarrage|une erreur dans les exports]"
matter.cancellation: "la résiliation d'un [autre contrat|second abonnement]"
matter.sales: "[un devis|une démonstration]"
matter.product: "[le produit|la mise en route du produit] {item}"
enquiry: |
  {background} {topic} {wish}
  {topic} {wish} {detail}
  {background} {topic}¶¶{wish} {detail}
topic: |
  J'ai [deux|quelques] questions sur {item} auxquelles [le manuel|le site] ne répond pas.
  Nous utilisons {item} depuis [peu|longtemps] et aimerions revoir sa configuration.
  Mon message concerne {item}, dont nous nous servons [à l'accueil|dans l'équipe de nuit|dans notre second magasin].
  Qui suit le produit {item} chez vous ? Notre contact habituel est parti.
wish: |
  Quelqu'un de l'équipe concernée pourrait-il [m'appeler|me recontacter] ?
  Veuillez transmettre ce message [au bon service|à la personne qui connaît le mieux ce produit].
  [Un quart d'heure|Un court échange] devrait suffire.
