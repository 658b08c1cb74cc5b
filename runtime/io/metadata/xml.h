#pragma once

#include <pugixml.hpp>

#include <sstream>
#include <string>
#include <string_view>
#include <vector>

namespace halation::io {

/// The elements that an XPath leads to.
[[nodiscard]] inline std::vector<pugi::xml_node> select(pugi::xml_node start, const std::string& path) {
    std::vector<pugi::xml_node> nodes;
    for (const pugi::xpath_node& found : start.select_nodes(path.c_str())) {
        nodes.push_back(found.node());
    }
    return nodes;
}

/// An element or an attribute.
inline void remove_node(const pugi::xpath_node& node) {
    node.attribute().empty() ? node.parent().remove_child(node.node())
                             : node.parent().remove_attribute(node.attribute());
}

/// A document that is edited and written back with its comments, instructions and layout.
class Xml {
public:
    explicit Xml(std::string_view text)
        : is_sound_(document_.load_buffer(text.data(), text.size(), pugi::parse_full | pugi::parse_ws_pcdata)) {}

    [[nodiscard]] bool is_sound() const { return is_sound_; }

    /// The elements and attributes for which an XPath condition holds, in document order.
    [[nodiscard]] pugi::xpath_node_set where(const std::string& condition) const {
        pugi::xpath_node_set found = document_.select_nodes(("(//*|//@*)[" + condition + "]").c_str());
        found.sort();
        return found;
    }

    /// The elements of that name, with any prefix.
    [[nodiscard]] std::vector<pugi::xml_node> elements(const std::string& name) const {
        return select(document_, "//*[local-name()='" + name + "']");
    }

    /// Returns whether there were any.
    bool remove_where(const std::string& condition) { return remove(where(condition)); }

    /// The same for nodes of this document, in document order.
    bool remove(const pugi::xpath_node_set& found) {
        // From the end, so that children go before their parents.
        for (std::size_t index = found.size(); index-- > 0;) {
            remove_node(found[index]);
        }
        return !found.empty();
    }

    [[nodiscard]] std::string text() const {
        std::ostringstream stream;
        document_.save(stream, "", pugi::format_raw | pugi::format_no_declaration);
        return stream.str();
    }

private:
    pugi::xml_document document_;
    bool is_sound_;
};

}  // namespace halation::io
