"""Two file descriptors, compared by what a client can notice."""


def facts(file):
    """A line for each call, and for each field and enum value that a call can reach."""
    messages, enums = {}, {f".{file.package}.{enum.name}": enum for enum in file.enum_type}
    for message in file.message_type:
        name = f".{file.package}.{message.name}"
        messages |= {name: message} | {f"{name}.{nested.name}": nested for nested in message.nested_type}
    [service] = file.service
    lines = {f"{file.syntax} service {file.package}.{service.name}"}
    waiting, seen = [], set()
    for call in service.method:
        lines.add(f"{call.name}({call.input_type}) {call.output_type} {call.client_streaming or call.server_streaming}")
        waiting += [call.input_type, call.output_type]
    while waiting:
        name = waiting.pop()
        if not name or name in seen:
            continue
        seen.add(name)
        if name in enums:
            lines |= {f"{name}: {value.name} = {value.number}" for value in enums[name].value}
            continue
        message = messages[name]
        for field in message.field:
            oneof = message.oneof_decl[field.oneof_index].name if field.HasField("oneof_index") else ""
            kind = f"{field.label} {field.type} {field.type_name} {oneof} {message.options.map_entry}"
            lines.add(f"{name}: {field.name} = {field.number} {kind}")
            waiting.append(field.type_name)
    return {line.replace(f".{file.package}.", "") for line in lines}
