#pragma once

#include <fmt/format.h>
#include <pugixml.hpp>

#include <string>
#include <string_view>
#include <vector>

#include "io/metadata/xml.h"

/// The elements of an OME description, whose names may have any prefix.
namespace halation::io::ome {

template <typename Value>
void set(pugi::xml_node element, const std::string& name, const Value& value) {
    pugi::xml_attribute old = element.attribute(name.c_str());
    (old.empty() ? element.append_attribute(name.c_str()) : old).set_value(fmt::format("{}", value).c_str());
}

[[nodiscard]] inline std::vector<pugi::xml_node> children(pugi::xml_node parent, const std::string& name) {
    return select(parent, "*[local-name()='" + name + "']");
}

/// The first such child, or an empty node.
[[nodiscard]] inline pugi::xml_node child(pugi::xml_node parent, std::string_view name) {
    return parent.find_child([&](pugi::xml_node element) {
        const std::string_view full = element.name();
        return full.substr(full.find(':') + 1) == name;
    });
}

inline void remove_children(pugi::xml_node parent, const std::string& name) {
    for (const pugi::xml_node& found : children(parent, name)) {
        parent.remove_child(found);
    }
}

/// A new child with its parent's prefix, before `next`, or last where that is empty.
inline pugi::xml_node add_child(pugi::xml_node parent, const std::string& name, pugi::xml_node next = {}) {
    const std::string_view full = parent.name();
    const std::string prefixed = std::string(full.substr(0, full.find(':') + 1)) + name;
    return next.empty() ? parent.append_child(prefixed.c_str()) : parent.insert_child_before(prefixed.c_str(), next);
}

/// Empty if the document is damaged.
[[nodiscard]] inline pugi::xml_node root(const Xml& document) {
    const std::vector<pugi::xml_node> roots = document.elements("OME");
    return document.is_sound() && !roots.empty() ? roots.front() : pugi::xml_node();
}

/// The `Pixels` of each image, in order.
[[nodiscard]] inline std::vector<pugi::xml_node> images(const Xml& document) {
    return select(root(document), "*[local-name()='Image']/*[local-name()='Pixels'][1]");
}

}  // namespace halation::io::ome
