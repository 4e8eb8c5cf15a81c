#include "column/message.h"

#include "column/time_zone.h"

namespace tallystick {

void pack_settings(Packer& out, const Settings& settings) {
  // The other machine may be in another zone.
  Settings sent = settings;
  if (sent.session_timezone.empty()) sent.session_timezone = TimeZone::local_name();
  for (const SettingDefinition& setting : setting_definitions())
    std::visit([&](auto member) { pack(out, sent.*member); }, setting.member);
  pack(out, sent.database, sent.user, sent.query_id);
}

void unpack_settings(Unpacker& in, Settings& settings) {
  for (const SettingDefinition& setting : setting_definitions())
    std::visit([&](auto member) { unpack(in, settings.*member); }, setting.member);
  unpack(in, settings.database, settings.user, settings.query_id);
}

}  // namespace tallystick
