# No phrase shows the writer's gender, so any name can sign it.
given: "[Alba|Bruno|Carmen|Diego|Elena|Félix|Gloria|Hugo|Inés|Javier|Lucía|Mateo|Nuria|Óscar]"
company: "[Talleres|Gráficas|Distribuciones|Estudio|Grupo] {firm}"
month: "[enero|febrero|marzo|abril|mayo|junio|julio|agosto|septiembre|octubre|noviembre|diciembre]"
heading: "[Caso|Solicitud|Consulta] {reference}[| (formulario web)| (correo)| (aplicación)]"
plan_line: "[Plan|Plan contratado]: {plan}"
badge_line: "[Insignia de ánimo|Insignia de ánimo elegida]: {badge}"
greeting: "[Hola:|Buenos días:|Buenas tardes:|Estimado equipo de soporte:|Hola a todos:|]"
signature: |
  [Atentamente|Un saludo|Saludos],¶{person}[|¶{company}]
  {person}¶[Administración|Compras|Gerencia|Operaciones], {company}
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
  Somos clientes suyos desde [hace <2-9> años|{month}].
  Me encargo de los equipos de [una clínica pequeña|nuestro almacén|una academia de idiomas|varias panaderías].
  [Mi compañera|Nuestro jefe] me ha pedido que [les escriba|me ponga en contacto con ustedes].
  No he encontrado nada sobre esto en [sus páginas de ayuda|su foro].
detail: |
  Pueden localizarme [en esta dirección|por teléfono por las mañanas|a través de la centralita].
  Puedo enviarles más [datos|documentación] si hace falta.
  Nuestro número de cliente es el <100000-999999>.
  Prefiero una respuesta por escrito a una llamada.
issue.billing: |
  Nos han cobrado [dos|tres] veces la cuota de {month} y queremos que nos devuelvan la diferencia.
  La factura <1000-9999> asciende a <210-900> euros, pero habíamos acordado <90-199>.
  El reembolso que nos prometieron en {month} [todavía no ha llegado|sigue sin llegar] al banco.
  [Contabilidad necesita|Necesito] que vuelvan a emitir la factura de {month} con [nuestro número fiscal|la razón social correcta].
  En la última factura no aparece el descuento acordado del <5-30> %.
issue.shipping: |
  El paquete del pedido {order} lleva <4-15> días sin moverse. [¿Dónde está?|¿Pueden localizarlo?]
  El pedido {order} figura como entregado, pero [aquí no ha llegado nada|en recepción no lo tienen].
  [La impresora|El escáner|El lector] se dañó durante el transporte y llegó con la caja [aplastada|empapada].
  ¿Pueden desviar el paquete del pedido {order} a [nuestra nueva oficina|nuestro almacén]?
  El repartidor solo dejó una de las <2-6> cajas. ¿Dónde está el resto?
issue.account: |
  He olvidado mi contraseña y ya no tengo acceso al correo [de recuperación|antiguo].
  Mi perfil se bloqueó tras <3-6> intentos con la contraseña equivocada. [¿Pueden desbloquearlo?|¿Cómo vuelvo a entrar?]
  He [perdido|cambiado] el móvil donde tenía los códigos de verificación y no puedo iniciar sesión.
  Quiero cambiar [la dirección de correo|el apellido|el teléfono] de mi perfil.
  Nuestro administrador dejó la empresa y hay que pasar sus permisos a [mi usuario|una compañera].
issue.technical: |
  {product} se [cierra|cuelga] cada vez que [exporto un informe|abro el calendario|adjunto una foto].
  Desde la última actualización, [el panel|el buscador|el inventario] solo muestra el error <500-504>.
  Las [subidas|importaciones] se detienen en el <40-99> % y terminan con un mensaje de error.
  La aplicación ya no sincroniza, y los [cambios|registros nuevos] no aparecen en los demás dispositivos.
  Parece que {product} tiene un fallo: en cada exportación [se duplican las filas|desaparecen las tildes].
issue.cancellation: |
  [Quiero|Queremos] dar de baja la suscripción [al final del periodo actual|de forma definitiva].
  Les pido que no renueven nuestro contrato en {month}, porque [cambiamos de proveedor|ya no usamos el servicio].
  Vamos a cerrar [el negocio|esta sede] y queremos rescindir el contrato.
  Aquí ya nadie usa {product}. ¿Cómo puedo darme de baja?
issue.sales: |
  ¿Pueden enviarnos un presupuesto para <15-400> licencias [más|adicionales]?
  Estamos pensando en comprar también {product} y nos gustaría ver una demostración.
  ¿Tienen precios por volumen si compramos <20-200> [escáneres|impresoras|lectores]?
  ¿Cuánto costaría añadir el módulo de [análisis|turnos|inventario]? Necesito un presupuesto para la dirección.
deadline.0: |
  Por [mi|nuestra] parte no hay ningún plazo.
  No corre prisa[|, con tal de que se haga].
  [Respondan|Contesten] cuando les venga bien.
deadline.1: |
  Necesito una respuesta en un plazo de <3-6> días.
  Les pido que me contesten [en los próximos <3-5> días|antes de una semana].
  No tiene que ser ahora mismo, pero necesito saber algo en los próximos <3-6> días.
deadline.2: |
  Necesito [una respuesta|noticias suyas] hoy mismo.
  Esto no puede esperar a mañana.
  [Contéstenme|Respondan] [en las próximas dos horas|hoy, antes de que cerremos].
angry: |
  Su servicio es [una vergüenza|una tomadura de pelo|indignante].
  ¡Ya está bien de [darme largas|tratar así a los clientes]!
  Me indigna tener que [perseguirlos para todo|perder el tiempo con ustedes].
  Se me ha acabado la paciencia con ustedes y tengo un enfado [enorme|monumental].
calm: |
  [Muchas gracias|Gracias] [de antemano|por su ayuda|por su tiempo].
  Espero que tengan [un buen día|una buena semana].
  Su equipo siempre nos ha atendido muy bien.
  [|Disculpen la molestia.]
aside: |
  P. D.: [En {month}|El año pasado] les escribí por {matter}. Aquello ya [está|quedó] resuelto.
  Por cierto, nuestro antiguo caso sobre {matter} está resuelto y no tiene nada que ver con este.
matter.billing: "[un cobro duplicado|una factura incorrecta]"
matter.shipping: "[un paquete perdido|una entrega con retraso]"
matter.account: "[una contraseña olvidada|un perfil bloqueado]"
matter.technical: "[un fallo al arrancar|un error en las exportaciones]"
matter.cancellation: "la baja de [otro contrato|una segunda suscripción]"
matter.sales: "[un presupuesto|una demostración]"
matter.product: "[el producto|la puesta en marcha de] {item}"
enquiry: |
  {background} {topic} {wish}
  {topic} {wish} {detail}
  {background} {topic}¶¶{wish} {detail}
topic: |
  Tengo [un par de|varias] dudas sobre {item} que [el manual|la web] no aclara.
  Usamos {item} desde hace [poco|tiempo] y nos gustaría repasar su configuración.
  Escribo por {item}, que utilizamos [en recepción|en el turno de noche|en la segunda tienda].
  ¿Quién se ocupa de {item}? Nuestro contacto habitual ya no está.
wish: |
  ¿Podría [llamarme|escribirme] alguien del equipo correspondiente?
  Les ruego que pasen este mensaje a [quien corresponda|quien mejor conozca el producto].
  Con [un cuarto de hora|una conversación breve] debería bastar.
